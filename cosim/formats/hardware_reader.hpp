#pragma once

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/formats/settings.hpp"

// A profile has the same keys as a scenario, so a scenario's own are simply read on top of it.
namespace verbena::formats {

// Gives each node of the scenario's topology its profile, by `fabric.hardware`. Null is "auto".
void choose_hardware(const Setting* choice, Scenario& scenario);

// Each takes its table's keys that describe hardware.
void read_link_keys(TableReader& fabric, Hardware& hardware);
void read_switch_keys(TableReader& switches, Mtu mtu, Hardware& hardware);
void read_nic_keys(TableReader& nic, Mtu mtu, Hardware& hardware);
void read_host_keys(TableReader& host, Hardware& hardware);

// Warns of hosts whose profile has a bus that is slower than their link.
void warn_of_slow_buses(Scenario& scenario);

}  // namespace verbena::formats
