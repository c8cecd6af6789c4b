#pragma once

#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/formats/settings.hpp"

// A scenario's [flow.NAME] and [sink.NAME] tables. Both need its topology and fabric settings.
namespace verbena::formats {

// The keys service_id, qos_class and pkey, which commands take as options too. Each may be null.
traffic::PathQuery read_path_query(const Setting* service_id, const Setting* qos_class,
                                   const Setting* pkey);

void read_flows(const Setting* flows, const NodeNames& names, Scenario& scenario);
void read_sinks(const Setting* sinks, const NodeNames& names, Scenario& scenario);

}  // namespace verbena::formats
