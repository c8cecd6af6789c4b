#include "verbena/host/sm/adaptive_setup.hpp"

#include <algorithm>

namespace verbena::sm {
namespace {

// Blank blocks need no request, as setting AdaptiveInfo has emptied the tables.
void write_blocks(Agents& agents, PortRef agent, wire::AttributeId attribute,
                  const std::vector<std::uint8_t>& bytes) {
  for (std::uint32_t first = 0; first < bytes.size(); first += wire::smp::kDataBytes) {
    AttributeData data{};
    std::copy_n(&bytes[first], std::min(data.size(), bytes.size() - first), data.begin());
    if (data != AttributeData{}) {
      wire::Mad request = set_request(attribute, data);
      wire::mad::kModifier.set(request, first / wire::smp::kDataBytes);
      agents.ask(agent, request);
    }
  }
}

void write_groups(Agents& agents, PortRef agent, const AdaptiveTable& table) {
  using wire::adaptive_groups::kGroupBytes;
  std::vector<std::uint8_t> bytes;
  std::vector<std::uint8_t> detours;
  for (const auto& [ports, longer_ways] : table.groups) {
    detours.push_back(raw(longer_ways));
    for (std::size_t byte = 0; byte < kGroupBytes; ++byte) {
      bytes.push_back(static_cast<std::uint8_t>((ports >> byte * 8 & PortMask{0xFF}).to_ulong()));
    }
  }
  write_blocks(agents, agent, wire::adaptive_groups::kId, bytes);
  write_blocks(agents, agent, wire::adaptive_detours::kId, detours);
  bytes.clear();
  for (const PortGroup group : table.by_lid) {
    bytes.push_back(raw(group));
  }
  write_blocks(agents, agent, wire::adaptive_table::kId, bytes);
}

}  // namespace

void program_adaptive(Agents& agents, NodeIndex node, const AdaptiveOptions& options,
                      const AdaptiveTable& table) {
  using namespace wire::adaptive_info;
  AttributeData info{};
  kMode.set(info, options.mode);
  kRank.set(info, table.rank);
  kLoadMessages.set(info, options.load_messages);
  kUnloaded.set(info, options.unloaded);
  kLoaded.set(info, options.loaded);
  kOverloaded.set(info, options.overloaded);
  kDetourSources.set(info, table.detour_sources);
  kDetourBias.set(info, options.detour_bias);
  kHoldNanoseconds.set(info, static_cast<std::uint32_t>(options.hold.in_nanoseconds()));
  kIntervalNanoseconds.set(info, static_cast<std::uint32_t>(options.interval.in_nanoseconds()));
  const PortRef agent{node, kManagementPort};
  agents.ask(agent, set_request(kId, info), [&agents, agent, &table](const AttributeData&) {
    write_groups(agents, agent, table);
  });
}

}  // namespace verbena::sm
