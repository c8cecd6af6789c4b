#include "verbena/cosim/analysis/root_causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "verbena/cosim/analysis/audit/route_faults.hpp"
#include "verbena/cosim/analysis/findings.hpp"
#include "verbena/cosim/platform/manager_port.hpp"

namespace verbena::platform {
namespace {

using audit::Direction;

// Without such a host there is no subnet, and no place for its manager.
bool has_cabled_host(const formats::Topology& topology) {
  return std::ranges::any_of(topology.hosts(), [&](NodeIndex host) {
    return topology[host].first_cabled_port().has_value();
  });
}

class CauseFinder {
 public:
  CauseFinder(const Platform& platform, const report::Results& results, std::vector<PortRef> roots)
      : platform_(platform),
        topology_(platform.topology()),
        tiers_(topology_, manager_port(platform.scenario())),
        roots_(std::move(roots)) {
    constexpr double kFull = 0.9;
    for (const report::PortResult& port : results.ports) {
      if (port.utilisation + port.stalled >= kFull) {
        full_.insert(port.port);
      }
    }
  }

  std::vector<RootCause> causes() && {
    blame(find_thin_uplinks(tiers_));
    blame(find_slow_links(tiers_));
    const auto is_trunk = [this](PortRef port) {
      return tiers_.direction(port) != Direction::kToHost &&
             tiers_.direction(port) != Direction::kUnused;
    };
    const bool is_adaptive =
        platform_.scenario().manager.options.adaptive.mode != AdaptiveMode::kOff;
    if (!is_adaptive && std::ranges::any_of(roots_, is_trunk)) {
      blame(find_overloaded_links(tiers_, {tiers_, audit::Routes::read(platform_, tiers_)}));
    }
    add("The cause is oversubscription: the up-links there have less rate than the links below.",
        [this](PortRef root) { return is_oversubscribed(root); });
    add(is_adaptive ? ""
                    : "Fixed routes put several senders on one link while the links beside it have "
                      "room. Adaptive routing (switch.adaptive) can spread RC and UD flows over "
                      "those, but not UC.",
        [this](PortRef root) { return has_idle_peer(root); });
    add("", is_trunk);
    add("", [](PortRef) { return true; });
    return std::move(causes_);
  }

 private:
  template <class Belongs>
  std::vector<PortRef> take_roots(Belongs belongs) {
    const auto rest = std::ranges::stable_partition(roots_, belongs);
    std::vector<PortRef> taken(roots_.begin(), rest.begin());
    roots_.erase(roots_.begin(), rest.begin());
    return taken;
  }

  template <class Belongs>
  void add(const char* explanation, Belongs belongs) {
    if (std::vector<PortRef> roots = take_roots(belongs); !roots.empty()) {
      causes_.push_back({.explanation = explanation, .roots = std::move(roots)});
    }
  }

  void blame(const audit::Faults& faults) {
    for (const audit::Fault& fault : faults) {
      const std::set<PortRef> bottlenecks(fault.bottlenecks.begin(), fault.bottlenecks.end());
      std::vector<PortRef> roots =
          take_roots([&](PortRef root) { return bottlenecks.contains(root); });
      if (!roots.empty() ||
          std::ranges::any_of(bottlenecks, [this](PortRef port) { return full_.contains(port); })) {
        causes_.push_back(
            {fault.finding, fmt::format("The cause is {}.", fault.cause), std::move(roots)});
      }
    }
  }

  // The lower switch of a link between two tiers.
  std::optional<NodeIndex> lower_end(PortRef port) const {
    const Direction direction = tiers_.direction(port);
    if (direction == Direction::kDown) {
      return topology_[port].peer->node;
    }
    return direction == Direction::kUp ? std::optional(port.node) : std::nullopt;
  }

  // Whether an output that could stand in for this one had room.
  bool has_idle_peer(PortRef root) const {
    const auto lower = lower_end(root);
    return lower && std::ranges::any_of(tiers_.ports(*lower, Direction::kUp), [&](PortRef up) {
             return !full_.contains(lower == root.node ? up : topology_[up].peer.value());
           });
  }

  bool is_oversubscribed(PortRef root) const {
    const auto lower = lower_end(root);
    const auto gbps = [&](Direction direction) {
      double sum = 0;
      for (const PortRef port : tiers_.ports(*lower, direction)) {
        sum += audit::gbps_of(topology_, port);
      }
      return sum;
    };
    return lower && gbps(Direction::kToHost) + gbps(Direction::kDown) > 1.25 * gbps(Direction::kUp);
  }

  const Platform& platform_;
  const formats::Topology& topology_;
  audit::Tiers tiers_;
  std::vector<PortRef> roots_;  // that have no cause yet
  std::set<PortRef> full_;      // always sending, or waiting for credits
  std::vector<RootCause> causes_;
};

}  // namespace

std::vector<RootCause> find_root_causes(const Platform& platform, const report::Results& results,
                                        std::vector<PortRef> roots) {
  if (!has_cabled_host(platform.topology())) {
    return {};
  }
  return CauseFinder(platform, results, std::move(roots)).causes();
}

Findings find_unmanaged_subnets(const Platform& platform) {
  if (!has_cabled_host(platform.topology())) {
    return {};
  }
  const PortRef manager = manager_port(platform.scenario());
  Findings findings;
  for (const audit::Fault& fault :
       audit::find_separate_subnets({platform.topology(), manager}, manager)) {
    // The user may have run a second manager there.
    if (std::ranges::any_of(fault.finding.ports, [&](PortRef port) {
          return platform.port(port).state() != PortState::kActive;
        })) {
      findings.push_back(fault.finding);
    }
  }
  return findings;
}

}  // namespace verbena::platform
