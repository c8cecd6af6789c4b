#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "verbena/cosim/formats/topology_builder.hpp"
#include "verbena/host/text/input_error.hpp"

// What the topology generators share.
namespace verbena::formats {

// The NAME=VALUE list after a generator's name. Whatever is wrong throws an InputError at `origin`.
class GeneratorParameters {
 public:
  GeneratorParameters(std::string_view list, std::span<const std::string_view> known,
                      const Origin& origin);

  unsigned get(std::string_view name, unsigned least, unsigned most,
               std::optional<unsigned> fallback = {}) const;
  std::optional<std::string_view> find(std::string_view name) const;
  void require_lids(unsigned switches, unsigned hosts) const;
  void require_ports(unsigned ports) const;
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  const Origin& origin_;
  std::map<std::string_view, std::string_view> values_;
};

// Switches that share a name, such as leaf0, leaf1...
struct Tier {
  std::string_view name;
  std::vector<NodeIndex> switches;
};

Tier add_tier(TopologyBuilder& builder, std::string_view name, unsigned count, unsigned ports);
// From a port of `node` to one of the switch at `peer` in the tier.
void add_cable(TopologyBuilder& builder, NodeIndex node, unsigned port, const Tier& tier,
               std::size_t peer, unsigned peer_port);
// h0, h1... on the lowest ports of each switch.
void add_hosts(TopologyBuilder& builder, const Tier& tier, unsigned per_switch);

}  // namespace verbena::formats
