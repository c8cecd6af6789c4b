#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

// The engines index arrays with these in their inner loops, so they are plain numbers.
using SwitchIndex = std::uint32_t;
using LinkIndex = std::uint32_t;
using Hops = std::uint32_t;

inline constexpr Hops kUnreachable = UINT32_MAX / 2;  // safe to add to

// A subnet as routing sees it. Switches are numbered in the order of their GUIDs, so routes do not
// depend on where the manager sits or on the order in which nodes were found.
struct SwitchGraph {
  // One direction of a cable between two different switches.
  struct Link {
    SwitchIndex to = 0;
    PortNumber port{};
    PortNumber far_port{};
    // What a route weighs here: inversely to the link's rate, and 1 if all links are equally fast.
    std::uint32_t weight = 1;
  };

  // An end port that a switch delivers to.
  struct Destination {
    PortNumber port{};
    Lid lid{};
    unsigned lid_count = 1;
    std::optional<unsigned> host;  // its place among the hosts, counted switch by switch
  };

  struct Switch {
    NodeIndex node{};
    std::vector<LinkIndex> links;
    std::vector<Destination> destinations;
    unsigned hosts = 0;
  };

  explicit SwitchGraph(const Subnet& subnet);

  SwitchIndex size() const { return static_cast<SwitchIndex>(switches.size()); }
  // Each once, in rising order.
  std::vector<SwitchIndex> neighbours(SwitchIndex of) const;
  // From the nearest of `sources`, by switch.
  std::vector<Hops> distances(std::span<const SwitchIndex> sources) const;
  // The port that delivers to `end_port`, if a switch does.
  static std::optional<PortRef> delivering_port(const Subnet& subnet, PortRef end_port);

  std::vector<Switch> switches;
  std::vector<Link> links;
  std::vector<SwitchIndex> index_of;  // by NodeIndex, for switches
  unsigned hosts = 0;
  Lid top_lid{};
  std::uint32_t lightest = 1;  // the weight of the fastest links
  bool has_mixed_rates = false;
  unsigned threads = 1;  // that routing may use; no route depends on them

 private:
  void add_links(const Subnet& subnet, SwitchIndex from);
  void weigh_links(const Subnet& subnet);
  void add_destinations(const Subnet& subnet);
};

}  // namespace verbena::sm
