#pragma once

#include <bitset>
#include <map>
#include <vector>

#include "verbena/firmware/wire/adaptive.hpp"
#include "verbena/firmware/wire/ids.hpp"
#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

// The exit port by LID, up to the subnet's top LID; kNoPort where there is no route.
using LinearTable = std::vector<PortNumber>;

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
using LinearTables = std::vector<LinearTable>;
using MulticastTables = std::vector<MulticastTable>;
using AdaptiveTables = std::vector<AdaptiveTable>;

struct Routes {
  LinearTables unicast;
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

// A table as the LinearForwardingTable attribute cuts it up.
unsigned block_count(const LinearTable& table);
AttributeData linear_block(const LinearTable& table, unsigned block);

}  // namespace verbena::sm
