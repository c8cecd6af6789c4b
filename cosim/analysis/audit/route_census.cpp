#include "verbena/cosim/analysis/audit/route_census.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace verbena::audit {
namespace {

// Follows the routes to one destination after another. The routes to a destination form a tree, so
// each switch is visited once for it.
class CensusTaker {
 public:
  CensusTaker(const Tiers& tiers, const Routes& routes, RouteCensus& census)
      : tiers_(tiers),
        topology_(tiers.topology()),
        routes_(routes),
        census_(census),
        hosts_at_(topology_.nodes.size()),
        visits_(topology_.nodes.size()) {
    for (const Routes::Host& host : routes.hosts) {
      if (hosts_at_[raw(host.switch_port.node)]++ == 0) {
        leaves_.push_back(host.switch_port.node);
      }
    }
  }

  void take() {
    std::vector<NodeIndex> sources;
    for (const Routes::Host& destination : routes_.hosts) {
      const NodeIndex last_switch = destination.switch_port.node;
      if (destination_ == nullptr || destination_->switch_port.node != last_switch) {
        sources = sources_towards(last_switch);
      }
      destination_ = &destination;
      visited_.clear();
      for (const NodeIndex source : sources) {
        walk_from(source);
      }
      count_routes();
    }
  }

 private:
  struct Visit {
    const Routes::Host* destination = nullptr;  // of the last walk that came here
    bool is_on_walk = false;
    PortNumber output{};
    std::optional<PortRef> next;              // the input of the next switch
    RouteCensus::Failure* failure = nullptr;  // null if the route arrives
    std::array<std::uint64_t, 2> routes{};    // that leave on each VL
  };

  // The leaves, and the switches above the destination, whose own packets must reach it too.
  std::vector<NodeIndex> sources_towards(NodeIndex last_switch) const {
    std::vector<NodeIndex> sources = leaves_;
    for (const std::vector<NodeIndex>& tier : tiers_.all() | std::views::drop(1)) {
      std::ranges::copy_if(tier, std::back_inserter(sources),
                           [&](NodeIndex node) { return tiers_.is_above(node, last_switch); });
    }
    return sources;
  }

  RouteCensus::Failure* noted(RouteCensus::Failure& failure) const {
    failure.destinations.push_back(*destination_);
    return &failure;
  }

  RouteCensus::Failure* loop_through(NodeIndex first) {
    std::vector<PortRef> loop;
    for (NodeIndex node = first; loop.empty() || node != first;
         node = visits_[raw(node)].next->node) {
      loop.push_back({node, visits_[raw(node)].output});
    }
    std::ranges::rotate(loop, std::ranges::min_element(loop));
    return noted(census_.loops[loop]);
  }

  // Adds the switches that are new to visited_, each after the one that it forwards to.
  void walk_from(NodeIndex node) {
    const std::size_t first_new = visited_.size();
    RouteCensus::Failure* failure = nullptr;
    for (;;) {
      Visit& visit = visits_[raw(node)];
      if (visit.destination == destination_) {
        failure = visit.is_on_walk ? loop_through(node) : visit.failure;
        break;
      }
      visit = {destination_, true, routes_.output(node, destination_->lid)};
      visited_.push_back(node);
      const PortRef output{node, visit.output};
      if (output == destination_->switch_port) {
        break;
      }
      const bool exists = raw(visit.output) <= topology_[node].port_count();
      const std::optional<PortRef> peer = exists ? topology_[output].peer : std::nullopt;
      if (!peer || !topology_[peer->node].is_switch()) {
        failure = noted(census_.holes[{node, exists ? visit.output : kNoPort}]);
        break;
      }
      visit.next = peer;
      node = peer->node;
    }
    const std::span walked = std::span(visited_).subspan(first_new);
    std::ranges::reverse(walked);
    for (const NodeIndex on_walk : walked) {
      visits_[raw(on_walk)].is_on_walk = false;
      visits_[raw(on_walk)].failure = failure;
    }
  }

  void count_routes() {
    for (const NodeIndex node : visited_ | std::views::reverse) {
      Visit& visit = visits_[raw(node)];
      const unsigned own = hosts_at_[raw(node)] - (node == destination_->switch_port.node ? 1 : 0);
      if (visit.failure != nullptr) {
        visit.failure->pairs += own;
        continue;
      }
      visit.routes[0] += own;
      const PortId port = census_.numbering.id({node, visit.output});
      for (unsigned vl = 0; vl < visit.routes.size(); ++vl) {
        if (visit.routes[vl] == 0) {
          continue;
        }
        census_.routes_by_port[port] += visit.routes[vl];
        if (visit.next) {
          Visit& next = visits_[raw(visit.next->node)];
          next.routes[vl_of_hop(routes_, *visit.next, next.output)] += visit.routes[vl];
          if (next.next) {
            census_.awaited[RouteCensus::Channel{port, vl}.index()].set(raw(next.output));
          }
        }
      }
    }
  }

  const Tiers& tiers_;
  const Topology& topology_;
  const Routes& routes_;
  RouteCensus& census_;
  std::vector<NodeIndex> leaves_;
  std::vector<unsigned> hosts_at_;  // by node
  std::vector<Visit> visits_;       // by node
  const Routes::Host* destination_ = nullptr;
  std::vector<NodeIndex> visited_;
};

}  // namespace

RouteCensus::RouteCensus(const Tiers& tiers, const Routes& routes)
    : numbering(tiers.topology()), routes_by_port(numbering.size()), awaited(numbering.size() * 2) {
  CensusTaker(tiers, routes, *this).take();
}

}  // namespace verbena::audit
