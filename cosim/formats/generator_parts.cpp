#include "verbena/cosim/formats/generator_parts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "verbena/host/text/text.hpp"

namespace verbena::formats {

GeneratorParameters::GeneratorParameters(std::string_view list,
                                         std::span<const std::string_view> known,
                                         const Origin& origin)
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
      fail(fmt::format("unknown parameter {}; this generator takes {}{}{}", text::quote(parts[0]),
                       fmt::join(known.first(known.size() - 1), ", "),
                       known.size() > 1 ? " and " : "", known.back()));
    }
    if (!values_.emplace(parts[0], parts[1]).second) {
      fail(fmt::format("{} is given twice", parts[0]));
    }
  }
}

unsigned GeneratorParameters::get(std::string_view name, unsigned least, unsigned most,
                                  std::optional<unsigned> fallback) const {
  const auto given = find(name);
  if (!given) {
    if (!fallback) {
      fail(fmt::format("the generator needs {}=NUMBER", name));
    }
    return *fallback;
  }
  const auto number = text::parse_decimal(*given);
  if (!number || *number < least || *number > most) {
    fail(fmt::format("{} must be from {} to {}, not {}", name, least, most, text::quote(*given)));
  }
  return static_cast<unsigned>(*number);
}

std::optional<std::string_view> GeneratorParameters::find(std::string_view name) const {
  const auto given = values_.find(name);
  return given == values_.end() ? std::nullopt : std::optional(given->second);
}

void GeneratorParameters::require_lids(unsigned switches, unsigned hosts) const {
  if (switches + hosts > TopologyBuilder::kMaxEndPorts) {
    fail(fmt::format("{} switches and {} hosts need more than the {} LIDs of a subnet", switches,
                     hosts, TopologyBuilder::kMaxEndPorts));
  }
}

void GeneratorParameters::require_ports(unsigned ports) const {
  if (ports > kMaxPorts) {
    fail(fmt::format("each switch would need {} ports, and {} is the most", ports, kMaxPorts));
  }
}

void GeneratorParameters::fail(const std::string& cause) const {
  throw InputError(origin_, cause);
}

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

}  // namespace verbena::formats
