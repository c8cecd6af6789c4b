#pragma once

#include <string>
#include <vector>

#include "verbena/cosim/analysis/audit/tiers.hpp"
#include "verbena/cosim/report/results.hpp"

// The faults that show in a fabric's cabling alone. Each function returns findings of the kinds
// named above it, the most costly first.
namespace verbena::audit {

struct Fault {
  report::Finding finding;
  std::string cause;  // completes "The cause is ..."
  // The outputs that the fault leaves with more to carry than they can.
  std::vector<PortRef> bottlenecks;
};

using Faults = std::vector<Fault>;

// separate-subnet: cables that the subnet manager cannot reach.
Faults find_separate_subnets(const Tiers& tiers, PortRef manager);

// missing-uplink: switches with fewer up-links than their peers.
// uneven-oversubscription: leaves with far more hosts for each up-link than their peers.
Faults find_thin_uplinks(const Tiers& tiers);

// slow-link: cables that are slower or narrower than their peers.
Faults find_slow_links(const Tiers& tiers);

// wrong-rail: adapters on a leaf of another rail.
Faults find_crossed_rails(const Tiers& tiers);

// The first items with semicolons between them, and how many more there are.
std::string itemised(const std::vector<std::string>& items);
// Such as "leaf0:19 to spine0:1".
std::string cable_name(const Topology& topology, PortRef end);
std::vector<PortRef> with_far_ends(const Topology& topology, std::vector<PortRef> ports);

inline double gbps_of(const Topology& topology, PortRef port) {
  return topology.link_rate(port).data_rate().gigabits_per_second;
}

}  // namespace verbena::audit
