#pragma once

#include <array>
#include <functional>
#include <map>
#include <variant>
#include <vector>

#include "../blocks/bench.hpp"
#include "verbena/firmware/regs/port.hpp"
#include "verbena/rtl_models/blocks/datapath/datapath_pins.hpp"
#include "verbena/rtl_models/link/partition_table.hpp"

namespace verbena::tb {

// A packet that the bench sends into the switch.
struct Stimulus {
  unsigned input = 0;
  std::vector<std::uint8_t> bytes;  // from the LRH to the ICRC
  PKey pkey{};
  PortNumber route{};  // from port 0: the output, or 0 to go by the DLID

  Vl vl() const { return wire::lrh::kVl.get(bytes); }
  Blocks blocks() const {
    return blocks_for(static_cast<std::uint32_t>(bytes.size() + wire::kVcrcBytes));
  }
};

// By output: the VL on which a packet leaves it, or why it is discarded there.
using Fates = std::map<unsigned, std::variant<Vl, datapath::Reason>>;

// A switch's link rates and register contents, and the routing that follows from them.
struct Configuration {
  struct Port {
    Picoseconds flit_time;
    regs::port::LinkControl control;
    regs::port::Policy policy;
    link::PartitionTable pkeys;
    std::vector<std::array<std::uint32_t, 2>> sl2vl;  // by input
  };

  using Write = std::function<void(std::uint32_t address, std::uint32_t word)>;

  // LID n leads to port n on VL 0, and nothing is discarded.
  static Configuration plain(unsigned ports, Picoseconds flit_time);
  static Configuration random(Run& run, unsigned ports);

  void write_registers(Run& run, const Write& write) const;
  Fates fates_of(const Stimulus& packet) const;

  std::vector<Port> ports;  // by number
  Blocks per_vl{800};
  Blocks shared{};
  std::vector<std::uint8_t> linear_table;
  Lid linear_top{};
  std::vector<datapath::PortMask> multicast_table;
  Lid multicast_top{};

 private:
  std::variant<datapath::PortMask, datapath::Reason> outputs_of(const Stimulus& packet) const;
  std::variant<Vl, datapath::Reason> fate_at(unsigned output, const Stimulus& packet) const;
};

inline constexpr std::array kBenchPkeys{PKey{0xFFFF}, PKey{0x7FFF}, PKey{0x8001}, PKey{0x0001},
                                        PKey{0x8000}};

}  // namespace verbena::tb
