#pragma once

#include "verbena/host/sm/configuration.hpp"
#include "verbena/host/sm/sa/query.hpp"

namespace verbena::sm {

// Whether `attribute` is one of the records that describe nodes, ports, links and managers.
bool is_subnet_record(wire::AttributeId attribute);

void find_subnet_records(const Configuration& configuration, const SmInfo& self, const Query& query,
                         Answer& answer);

}  // namespace verbena::sm
