#pragma once

#include <cstdint>
#include <vector>

#include "verbena/host/sm/configuration.hpp"
#include "verbena/host/sm/groups.hpp"
#include "verbena/host/sm/sa/query.hpp"
#include "verbena/host/sm/sa/services.hpp"
#include "verbena/host/sm/sa/subscriptions.hpp"

namespace verbena::sm {

// What requests read and change.
struct Database {
  const Configuration& configuration;
  const SmInfo& self;
  Groups& groups;
  Services& services;
  Subscriptions& subscriptions;
};

// The response to any request of the subnet administration class that TableRead does not answer.
std::vector<std::uint8_t> administer(const Database& database, const Query& query,
                                     const wire::MadAddress& from, Picoseconds now);

std::vector<std::uint8_t> refuse(const Query& query, wire::MadStatus status);

}  // namespace verbena::sm
