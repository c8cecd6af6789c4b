#pragma once

#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/formats/settings.hpp"

// A scenario's [flow.NAME] and [sink.NAME] tables. Both need its topology and fabric settings.
namespace verbena::formats {

void read_flows(const Setting* flows, const NodeNames& names, Scenario& scenario);
void read_sinks(const Setting* sinks, const NodeNames& names, Scenario& scenario);

}  // namespace verbena::formats
