#pragma once

#include <optional>
#include <string>

#include "verbena/host/sm/options.hpp"
#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

struct UnicastRouting {
  std::string engine;  // the one that ran, which is never "auto"
  LinearTables tables;
  std::optional<std::string> failure;  // in place of tables
};

// Routes every LID of the subnet from every switch.
UnicastRouting route_unicast(const Subnet& subnet, Routing routing);

}  // namespace verbena::sm
