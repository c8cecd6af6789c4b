#include "verbena/cosim/live/engine_advice.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <vector>

#include "verbena/cosim/platform/manager_port.hpp"
#include "verbena/host/qos/conf_option.hpp"

namespace verbena::live {
namespace {

// The switches of one subnet, and what updn would make of them.
class UpDownTrial {
 public:
  UpDownTrial(const formats::Topology& topology, formats::NodeIndex a_switch)
      : topology_(topology), hosts_on_(topology.nodes.size()) {
    const Hops hops = hops_from({a_switch});
    for (std::uint32_t node = 0; node < hops.size(); ++node) {
      if (hops[node] == kNoWay) {
        continue;
      }
      switches_.push_back(formats::NodeIndex{node});
      for (const formats::Port& port : topology.nodes[node].ports) {
        hosts_on_[node] += port.peer && !topology[port.peer->node].is_switch() ? 1 : 0;
      }
      hosts_ += hosts_on_[node];
    }
  }

  // If some root lies above every host, any two hosts have a route that goes up and then down.
  bool connects_all_hosts() const {
    std::vector<formats::NodeIndex> roots;
    std::ranges::copy_if(switches_, std::back_inserter(roots),
                         [this](formats::NodeIndex node) { return is_root(node); });
    const Hops ranks = hops_from(roots);
    return std::ranges::any_of(roots, [&](formats::NodeIndex root) {
      const Hops hops = hops_from({root});
      return std::ranges::all_of(switches_, [&](formats::NodeIndex node) {
        return hosts_on_[raw(node)] == 0 || hops[raw(node)] == ranks[raw(node)];
      });
    });
  }

 private:
  using Hops = std::vector<unsigned>;  // by node
  static constexpr unsigned kNoWay = std::numeric_limits<unsigned>::max();

  Hops hops_from(std::vector<formats::NodeIndex> queue) const {
    Hops hops(topology_.nodes.size(), kNoWay);
    for (const formats::NodeIndex start : queue) {
      hops[raw(start)] = 0;
    }
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const formats::NodeIndex node = queue[next];
      for (const formats::Port& port : topology_[node].ports) {
        if (port.peer && topology_[port.peer->node].is_switch() &&
            hops[raw(port.peer->node)] == kNoWay) {
          hops[raw(port.peer->node)] = hops[raw(node)] + 1;
          queue.push_back(port.peer->node);
        }
      }
    }
    return hops;
  }

  // OpenSM's rule (osm_ucast_updn.c): over 90% of the hosts are equally far from a root, and no
  // other distance has over 5%.
  bool is_root(formats::NodeIndex candidate) const {
    const Hops hops = hops_from({candidate});
    std::map<unsigned, std::size_t> hosts_by_hops;
    for (const formats::NodeIndex node : switches_) {
      hosts_by_hops[hops[raw(node)]] += hosts_on_[raw(node)];
    }
    const auto distances_with_over = [&](std::size_t percent) {
      return std::ranges::count_if(
          hosts_by_hops, [&](const auto& bar) { return bar.second * 100 > hosts_ * percent; });
    };
    return distances_with_over(90) == 1 && distances_with_over(5) == 1;
  }

  const formats::Topology& topology_;
  std::vector<formats::NodeIndex> switches_;
  std::vector<std::size_t> hosts_on_;  // by node
  std::size_t hosts_ = 0;
};

// Then updn does not look for roots.
bool names_roots(std::string_view config) {
  return std::ranges::any_of(text::split(config, '\n'), [](std::string_view line) {
    const auto option = qos::ConfOption::parse(line, {});
    return option.key == "root_guid_file" && option.value != "(null)";
  });
}

}  // namespace

std::string_view engine_that_routes(const formats::Scenario& scenario) {
  const formats::Topology& topology = scenario.topology;
  const formats::PortRef manager = platform::manager_port(scenario);
  const formats::NodeIndex start = topology[manager].peer.value_or(manager).node;
  const bool is_tree = topology[start].is_switch() && !names_roots(scenario.manager.config_text) &&
                       UpDownTrial(topology, start).connects_all_hosts();
  return is_tree ? "updn" : "nue";
}

}  // namespace verbena::live
