#pragma once

#include <functional>
#include <string>

#include "verbena/cosim/workload/flows.hpp"

namespace verbena::platform {

// Opens the connections of TCP and iWARP flows before they start, as a benchmark does. Firmware
// takes microseconds for each, so on a large fabric a run would otherwise measure only handshakes.
// Each call of `advance` brings its time nearer. A connection that is not open on return opens when
// a message needs it.
void open_flow_connections(Platform& platform, Flows& flows,
                           const std::function<void(Picoseconds)>& advance,
                           const std::function<void(const std::string&)>& warn);

}  // namespace verbena::platform
