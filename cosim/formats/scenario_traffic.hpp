#pragma once

#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/formats/settings.hpp"

// A scenario's [flow.NAME] and [sink.NAME] tables. Both need its topology and fabric settings.
namespace verbena::formats {

// The keys service_id, qos_class and pkey, which commands take as options too. Each may be null.
traffic::PathQuery read_path_query(const Setting* service_id, const Setting* qos_class,
                                   const Setting* pkey);

// In the user's order, each once. Without the setting, every host.
std::vector<NodeIndex> hosts_of(const Setting* setting, const NodeNames& names,
                                const Topology& topology);
// The keys for the SL, the path query and RC's ACKs, which flows and jobs share. `profile` must
// have its transport and its pattern.
void read_service_keys(TableReader& keys, traffic::Profile& profile, Warnings& warnings);

void read_flows(const Setting* flows, const NodeNames& names, Scenario& scenario);
void read_sinks(const Setting* sinks, const NodeNames& names, Scenario& scenario);

}  // namespace verbena::formats
