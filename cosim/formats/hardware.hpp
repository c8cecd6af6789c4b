#pragma once

#include <optional>
#include <string>

#include "verbena/firmware/wire/pci.hpp"

// The timing and the sizes of one generation of hardware. The defaults are the "ideal" profile.
namespace verbena::formats {

struct SwitchSettings {
  Picoseconds latency = nanoseconds(100);
  Blocks buffer_per_vl = blocks_for(50 * 1024);
  Blocks shared_buffer{};
};

struct NicSettings {
  pci::BusSettings bus;
  Blocks buffer_per_vl = blocks_for(50 * 1024);
  Picoseconds latency;
  std::optional<BitRate> engine_rate;
  Picoseconds message_interval;  // one over the message rate
  bool out_of_order = false;

  // What the PCIe link carries in TLPs of the largest size; nothing if it has no limit.
  std::optional<BitRate> pcie_rate() const {
    const double gbps = pci::BusSettings::lane_gbps(bus.generation) * bus.lanes * bus.max_payload /
                        (bus.max_payload + bus.overhead);
    return bus.generation != 0 ? std::optional(BitRate{gbps}) : std::nullopt;
  }
};

// What a program's calls take under `--clock sim`.
struct HostSettings {
  Picoseconds post_time;
  Picoseconds poll_time;
  // Under `verbena mpirun`, these two take their place.
  Picoseconds mpi_post_time;
  Picoseconds mpi_poll_time;
  std::optional<BitRate> mpi_copy_rate;  // of a received send, out of the library's buffer
};

struct Hardware {
  std::string name;  // of the profile
  Picoseconds phy_latency = nanoseconds(10);
  double link_overhead = 0;  // the share of a link's time that carries no frame
  SwitchSettings switches;
  NicSettings nics;
  HostSettings hosts;
};

}  // namespace verbena::formats
