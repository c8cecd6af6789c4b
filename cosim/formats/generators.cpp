#include "verbena/cosim/formats/generators.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "verbena/cosim/formats/topology_builder.hpp"
#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

class Parameters {
 public:
  Parameters(std::string_view list, std::span<const std::string_view> known, const Origin& origin)
      : origin_(origin) {
    if (text::trim(list).empty()) {
      return;
    }
    for (const std::string_view item : text::split(list, ',')) {
      const auto parts = text::split(item, '=');
      if (parts.size() != 2) {
        fail("expected NAME=NUMBER, not " + text::quote(item));
      }
      if (std::ranges::find(known, parts[0]) == known.end()) {
        fail(fmt::format("unknown parameter {}; this generator takes {}", text::quote(parts[0]),
                         fmt::join(known, " and ")));
      }
      if (!values_.emplace(parts[0], parts[1]).second) {
        fail(fmt::format("{} is given twice", parts[0]));
      }
    }
  }

  unsigned get(std::string_view name, unsigned least, unsigned most,
               std::optional<unsigned> fallback = {}) const {
    const auto given = values_.find(name);
    if (given == values_.end()) {
      if (!fallback) {
        fail(fmt::format("the generator needs {}=NUMBER", name));
      }
      return *fallback;
    }
    const auto number = text::parse_decimal(given->second);
    if (!number || *number < least || *number > most) {
      fail(fmt::format("{} must be from {} to {}, not {}", name, least, most,
                       text::quote(given->second)));
    }
    return static_cast<unsigned>(*number);
  }

  void require_lids(unsigned switches, unsigned hosts) const {
    if (switches + hosts > TopologyBuilder::kMaxEndPorts) {
      fail(fmt::format("{} switches and {} hosts need more than the {} LIDs of a subnet", switches,
                       hosts, TopologyBuilder::kMaxEndPorts));
    }
  }

  [[noreturn]] void fail(const std::string& cause) const { throw InputError(origin_, cause); }

 private:
  const Origin& origin_;
  std::map<std::string_view, std::string_view> values_;
};

// Switches that share a name, such as leaf0, leaf1...
struct Tier {
  std::string_view name;
  std::vector<NodeIndex> switches;
};

Tier add_tier(TopologyBuilder& builder, std::string_view name, unsigned count, unsigned ports) {
  Tier tier{name};
  for (unsigned i = 0; i < count; ++i) {
    tier.switches.push_back(builder.add_node(
        {.type = NodeType::kSwitch, .id = fmt::format("{}{}", name, i), .port_count = ports}));
  }
  return tier;
}

void add_cable(TopologyBuilder& builder, NodeIndex node, unsigned port, const Tier& tier,
               std::size_t peer, unsigned peer_port) {
  builder.add_cable({.node = node,
                     .port = port,
                     .peer_id = fmt::format("{}{}", tier.name, peer),
                     .peer_port = peer_port});
}

void add_hosts(TopologyBuilder& builder, const Tier& tier, unsigned per_switch) {
  for (unsigned host = 0; host < tier.switches.size() * per_switch; ++host) {
    const NodeIndex node = builder.add_node({.id = fmt::format("h{}", host), .port_count = 1});
    add_cable(builder, node, 1, tier, host / per_switch, host % per_switch + 1);
  }
}

void star(const Parameters& parameters, TopologyBuilder& builder) {
  const unsigned hosts = parameters.get("hosts", 1, kMaxPorts);
  add_hosts(builder, add_tier(builder, "sw", 1, hosts), hosts);
}

void ring(const Parameters& parameters, TopologyBuilder& builder) {
  const unsigned count = parameters.get("switches", 2, TopologyBuilder::kMaxEndPorts);
  const unsigned hosts = parameters.get("hosts", 1, kMaxPorts - 2, 1);
  parameters.require_lids(count, count * hosts);
  const Tier tier = add_tier(builder, "sw", count, hosts + 2);
  add_hosts(builder, tier, hosts);
  for (unsigned i = 0; i < count; ++i) {
    add_cable(builder, tier.switches[i], hosts + 1, tier, (i + 1) % count, hosts + 2);
  }
}

// A pod is a set of leaves with a cable from each to each of its spines. Two levels are one pod.
void fat_tree(const Parameters& parameters, TopologyBuilder& builder) {
  const unsigned radix = parameters.get("radix", 2, kMaxPorts);
  const bool has_cores = parameters.get("levels", 2, 3, 2) == 3;
  if (radix % 2 != 0) {
    parameters.fail(fmt::format("radix must be even, not {}", radix));
  }
  const unsigned half = radix / 2;
  const unsigned pods = has_cores ? radix : 1;
  const unsigned pod_leaves = has_cores ? half : radix;
  const unsigned core_count = has_cores ? half * half : 0;
  parameters.require_lids(pods * (pod_leaves + half) + core_count, pods * pod_leaves * half);

  const Tier leaves = add_tier(builder, "leaf", pods * pod_leaves, radix);
  const Tier spines = add_tier(builder, "spine", pods * half, radix);
  const Tier cores = add_tier(builder, "core", core_count, radix);
  add_hosts(builder, leaves, half);
  for (unsigned up = 0; up < half; ++up) {
    for (unsigned leaf = 0; leaf < leaves.switches.size(); ++leaf) {
      add_cable(builder, leaves.switches[leaf], half + 1 + up, spines,
                leaf / pod_leaves * half + up, leaf % pod_leaves + 1);
    }
    for (unsigned spine = 0; has_cores && spine < spines.switches.size(); ++spine) {
      add_cable(builder, spines.switches[spine], half + 1 + up, cores, spine % half * half + up,
                spine / half + 1);
    }
  }
}

// Each two groups have one global link, or as many as give every switch of a group one. A group's
// global links are dealt out in order: first those to the next group, from its first switch on.
void dragonfly(const Parameters& parameters, TopologyBuilder& builder) {
  const unsigned groups = parameters.get("groups", 2, TopologyBuilder::kMaxEndPorts);
  const unsigned size = parameters.get("switches", 2, kMaxPorts);
  const unsigned hosts = parameters.get("hosts", 1, kMaxPorts, 1);
  const unsigned per_pair = (size + groups - 2) / (groups - 1);
  const unsigned per_group = per_pair * (groups - 1);
  const unsigned first_global = hosts + size;
  const unsigned ports = first_global - 1 + (per_group + size - 1) / size;
  if (ports > kMaxPorts) {
    parameters.fail(
        fmt::format("each switch would need {} ports, and {} is the most", ports, kMaxPorts));
  }
  parameters.require_lids(groups * size, groups * size * hosts);

  const Tier tier = add_tier(builder, "sw", groups * size, ports);
  add_hosts(builder, tier, hosts);
  // The switch within its group, and the port, of a group's nth global link.
  const auto global_end = [&](unsigned link) {
    const unsigned member = link * size / per_group;
    return std::pair(member, first_global + link - (member * per_group + size - 1) / size);
  };
  for (unsigned group = 0; group < groups; ++group) {
    const unsigned first = group * size;
    for (unsigned one = 0; one < size; ++one) {
      for (unsigned other = one + 1; other < size; ++other) {
        add_cable(builder, tier.switches[first + one], hosts + other, tier, first + other,
                  hosts + one + 1);
      }
    }
    for (unsigned link = 0; link < (groups - 1 - group) * per_pair; ++link) {
      const auto [member, port] = global_end(link);
      const auto [peer, peer_port] = global_end(per_group - 1 - link);
      add_cable(builder, tier.switches[first + member], port, tier,
                (group + 1 + link / per_pair) * size + peer, peer_port);
    }
  }
}

struct Generator {
  std::string_view name;
  std::vector<std::string_view> parameters;
  void (*build)(const Parameters&, TopologyBuilder&);
};

const std::array<Generator, 4>& generators() {
  static const std::array<Generator, 4> all{
      {{"star", {"hosts"}, star},
       {"fat-tree", {"radix", "levels"}, fat_tree},
       {"ring", {"switches", "hosts"}, ring},
       {"dragonfly", {"groups", "switches", "hosts"}, dragonfly}}};
  return all;
}

std::string_view name_in(std::string_view spec) {
  return text::trim(spec.substr(0, spec.find(':')));
}

const Generator* find_generator(std::string_view spec) {
  const auto* found = std::ranges::find(generators(), name_in(spec), &Generator::name);
  return found == generators().end() ? nullptr : found;
}

}  // namespace

bool looks_like_generator(std::string_view spec) {
  return find_generator(spec) != nullptr ||
         (text::contains(spec, ":") && text::contains(spec, "=") && !text::contains(spec, "/"));
}

Topology generate_topology(std::string_view spec, LinkRate rate, const Origin& origin) {
  const Generator* generator = find_generator(spec);
  if (generator == nullptr) {
    std::vector<std::string_view> names;
    for (const Generator& known : generators()) {
      names.push_back(known.name);
    }
    throw InputError(
        origin, fmt::format("unknown generator {} (there are {}){}", text::quote(name_in(spec)),
                            fmt::join(names, ", "), text::suggestion(name_in(spec), names)));
  }
  const std::size_t colon = spec.find(':');
  const std::string_view list = colon == std::string_view::npos ? "" : spec.substr(colon + 1);
  Warnings none;
  TopologyBuilder builder(origin, rate, none);
  generator->build(Parameters(list, generator->parameters, origin), builder);
  return std::move(builder).finish();
}

}  // namespace verbena::formats
