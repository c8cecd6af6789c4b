#pragma once

#include <bitset>
#include <map>
#include <vector>

#include "verbena/firmware/wire/adaptive.hpp"
#include "verbena/firmware/wire/ids.hpp"
#include "verbena/host/sm/routing/packed_table.hpp"
#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

using PortMask = std::bitset<kMaxPorts + 2>;  // whole 16-port positions
// Holds only the groups whose trees pass through the switch.
using MulticastTable = std::map<Lid, PortMask>;

struct AdaptiveTable {
  struct Group {
    PortMask ports;
    PortGroup detours = kNoGroup;  // the longer ways to the same LIDs

    bool operator==(const Group&) const = default;
  };

  SwitchRank rank{};
  std::vector<Group> groups;  // by PortGroup
  std::vector<PortGroup> by_lid;
  PortGroup detour_sources = kNoGroup;  // the inputs whose packets may start a detour

  bool operator==(const AdaptiveTable&) const = default;
};

// What decides the SL-to-VL tables of a dragonfly's switch.
struct DragonflyLanes {
  PortMask local;
  PortMask global;
  unsigned vl_pairs = 0;

  bool operator==(const DragonflyLanes&) const = default;
};

// These are by NodeIndex, and empty for nodes that are no switch.
using MulticastTables = std::vector<MulticastTable>;
using AdaptiveTables = std::vector<AdaptiveTable>;

struct Routes {
  PackedTables unicast;
  MulticastTables multicast;
  unsigned multicast_groups = 0;
  AdaptiveTables adaptive;            // empty without adaptive routing
  std::vector<DragonflyLanes> lanes;  // by NodeIndex; empty under other engines
};

constexpr Lid multicast_lid(unsigned group) {
  return static_cast<Lid>(raw(kFirstMulticastLid) + group);
}

constexpr unsigned multicast_number(Lid group) {
  return raw(group) - raw(kFirstMulticastLid);
}

}  // namespace verbena::sm
