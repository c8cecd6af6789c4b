#include "verbena/cosim/formats/generators.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "verbena/cosim/formats/generator_parts.hpp"
#include "verbena/cosim/formats/rail_generator.hpp"
#include "verbena/cosim/formats/topology_builder.hpp"
#include "verbena/cosim/formats/torus_generator.hpp"
#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

using Parameters = GeneratorParameters;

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
  const unsigned oversubscription = parameters.get("oversubscription", 1, radix - 1, 1);
  const unsigned uplinks = radix / (oversubscription + 1);  // of a leaf
  const unsigned hosts = uplinks * oversubscription;
  const unsigned pods = has_cores ? radix : 1;
  const unsigned pod_leaves = has_cores ? half : radix;
  const unsigned core_count = has_cores ? uplinks * half : 0;
  parameters.require_lids(pods * (pod_leaves + uplinks) + core_count, pods * pod_leaves * hosts);

  const Tier leaves = add_tier(builder, "leaf", pods * pod_leaves, radix);
  const Tier spines = add_tier(builder, "spine", pods * uplinks, radix);
  const Tier cores = add_tier(builder, "core", core_count, radix);
  add_hosts(builder, leaves, hosts);
  for (unsigned up = 0; up < uplinks; ++up) {
    for (unsigned leaf = 0; leaf < leaves.switches.size(); ++leaf) {
      add_cable(builder, leaves.switches[leaf], hosts + 1 + up, spines,
                leaf / pod_leaves * uplinks + up, leaf % pod_leaves + 1);
    }
  }
  for (unsigned up = 0; has_cores && up < half; ++up) {
    for (unsigned spine = 0; spine < spines.switches.size(); ++spine) {
      add_cable(builder, spines.switches[spine], half + 1 + up, cores, spine % uplinks * half + up,
                spine / uplinks + 1);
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
  parameters.require_ports(ports);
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

const std::array<Generator, 6>& generators() {
  static const std::array<Generator, 6> all{
      {{"star", {"hosts"}, star},
       {"fat-tree", {"radix", "levels", "oversubscription"}, fat_tree},
       {"rail", {"servers", "rails", "radix", "oversubscription"}, generate_rails},
       {"ring", {"switches", "hosts"}, ring},
       {"dragonfly", {"groups", "switches", "hosts"}, dragonfly},
       {"torus", {"dims", "hosts"}, generate_torus}}};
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
  Topology topology = std::move(builder).finish();
  // An adapter's description names its server, but reports call it h0, h1... in every shape.
  for (Node& node : topology.nodes) {
    node.name = node.id;
  }
  return topology;
}

}  // namespace verbena::formats
