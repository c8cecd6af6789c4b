#include <fmt/format.h>

#include <algorithm>

#include "verbena/cosim/analysis/audit/faults.hpp"
#include "verbena/cosim/analysis/audit/typical.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::audit {
namespace {

struct SlowLink {
  PortRef end;
  LinkRate usual;
  double share;  // of the usual rate
};

void add_slow_links(const Topology& topology, const std::vector<PortRef>& links,
                    const std::vector<PortRef>& peers, std::vector<SlowLink>& slow) {
  const auto gbps = [&](PortRef end) { return gbps_of(topology, end); };
  const double usual = commonest_of(peers, gbps).value;
  for (const PortRef end : links) {
    if (gbps(end) < usual) {
      slow.push_back(
          {end, topology.link_rate(*std::ranges::find(peers, usual, gbps)), gbps(end) / usual});
    }
  }
}

// A leaf may serve an older generation of hosts, so a host link's peers are those on its switch.
std::vector<SlowLink> slow_host_links(const Tiers& tiers) {
  constexpr std::size_t kFewestPeers = 3;
  std::vector<SlowLink> slow;
  std::vector<PortRef> all;
  std::vector<PortRef> on_small_switches;
  for (const std::vector<NodeIndex>& tier : tiers.all()) {
    for (const NodeIndex node : tier) {
      const std::vector<PortRef> links = tiers.ports(node, Direction::kToHost);
      all.insert(all.end(), links.begin(), links.end());
      if (links.size() >= kFewestPeers) {
        add_slow_links(tiers.topology(), links, links, slow);
      } else {
        on_small_switches.insert(on_small_switches.end(), links.begin(), links.end());
      }
    }
  }
  add_slow_links(tiers.topology(), on_small_switches, all, slow);
  return slow;
}

// A trunk's peers are the cables between the same two tiers.
std::vector<SlowLink> slow_trunks(const Tiers& tiers) {
  const Topology& topology = tiers.topology();
  std::vector<SlowLink> slow;
  for (const std::vector<NodeIndex>& tier : tiers.all()) {
    for (const Direction direction : {Direction::kUp, Direction::kSideways}) {
      std::vector<PortRef> links;
      for (const NodeIndex node : tier) {
        std::ranges::copy_if(
            tiers.ports(node, direction), std::back_inserter(links),
            [&](PortRef end) { return direction == Direction::kUp || end < topology[end].peer; });
      }
      add_slow_links(topology, links, links, slow);
    }
  }
  return slow;
}

Fault describe(const Topology& topology, std::vector<SlowLink> links, std::string_view kind,
               std::string_view cost) {
  std::ranges::stable_sort(links, {}, &SlowLink::share);
  std::vector<std::string> items;
  std::vector<PortRef> ends;
  for (const SlowLink& link : links) {
    items.push_back(fmt::format("{} runs at {}, {} of its peers' {}",
                                cable_name(topology, link.end),
                                formats::to_string(topology.link_rate(link.end)),
                                report::percent(link.share), formats::to_string(link.usual)));
    ends.push_back(link.end);
  }
  const bool is_one = links.size() == 1;
  ends = with_far_ends(topology, std::move(ends));
  return {.finding = {.kind = "slow-link",
                      .text = fmt::format("{} {} {} slow: {}. {}",
                                          report::counted(links.size(), "cable"), kind,
                                          is_one ? "is" : "are", itemised(items), cost),
                      .ports = ends},
          .cause = is_one ? "the slow cable from " + cable_name(topology, ends.front())
                          : "the slow cables",
          .bottlenecks = ends};
}

}  // namespace

Faults find_slow_links(const Tiers& tiers) {
  Faults faults;
  if (std::vector<SlowLink> links = slow_trunks(tiers); !links.empty()) {
    faults.push_back(describe(tiers.topology(), std::move(links), "between switches",
                              "Every route across such a cable shares that rate, and its back "
                              "pressure holds up other traffic."));
  }
  if (std::vector<SlowLink> links = slow_host_links(tiers); !links.empty()) {
    faults.push_back(describe(tiers.topology(), std::move(links), "to hosts",
                              "Such a host sends and receives at that rate, and a faster sender "
                              "backs up into the fabric."));
  }
  return faults;
}

}  // namespace verbena::audit
