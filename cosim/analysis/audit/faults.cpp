#include "verbena/cosim/analysis/audit/faults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "verbena/cosim/report/wording.hpp"

namespace verbena::audit {

std::string itemised(const std::vector<std::string>& items) {
  constexpr std::size_t kMostNamed = 12;
  const std::span named = std::span(items).first(std::min(items.size(), kMostNamed));
  std::string text = fmt::format("{}", fmt::join(named, "; "));
  if (named.size() < items.size()) {
    text += fmt::format("; and {} more", report::with_commas(items.size() - named.size()));
  }
  return text;
}

std::string cable_name(const Topology& topology, PortRef end) {
  return topology.port_name(end) + " to " + topology.port_name(topology[end].peer.value());
}

std::vector<PortRef> with_far_ends(const Topology& topology, std::vector<PortRef> ports) {
  const std::size_t near_ends = ports.size();
  for (std::size_t place = 0; place < near_ends; ++place) {
    ports.push_back(topology[ports[place]].peer.value());
  }
  return ports;
}

}  // namespace verbena::audit
