#pragma once

#include "verbena/cosim/formats/settings.hpp"
#include "verbena/firmware/wire/pci.hpp"

namespace verbena::formats {

// The keys of [nic] that describe the host's bus.
void read_bus(TableReader& keys, pci::BusSettings& bus);

}  // namespace verbena::formats
