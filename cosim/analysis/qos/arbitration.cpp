#include "verbena/cosim/analysis/qos/arbitration.hpp"

#include <fmt/core.h>

#include <map>
#include <set>
#include <span>

#include "verbena/cosim/report/wording.hpp"
#include "verbena/host/sm/policy/subnet_policy.hpp"
#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter.hpp"

namespace verbena::qos_tools {
namespace {

using platform::charged_bytes;
using platform::packets_in_turn;

// The busy VLs to which a table gives some weight.
std::set<Vl> served_vls(std::span<const sm::ArbitrationEntry> table, const BusyVls& busy) {
  std::set<Vl> served;
  for (const auto& [vl, weight] : table) {
    if (weight > 0 && busy.contains(vl)) {
      served.insert(vl);
    }
  }
  return served;
}

// Weights that differ, and yet each send one packet a turn.
std::optional<std::string> alike_weights(std::span<const sm::ArbitrationEntry> table,
                                         const BusyVls& busy) {
  std::map<std::uint8_t, std::uint32_t> small;  // a weight and its packet
  for (const auto& [vl, weight] : table) {
    const auto packet = busy.find(vl);
    if (packet != busy.end() && packets_in_turn(weight, packet->second) == 1) {
      small.emplace(weight, packet->second);
    }
  }
  if (small.size() < 2) {
    return std::nullopt;
  }
  std::vector<std::string> weights;
  weights.reserve(small.size());
  for (const auto& [weight, packet] : small) {
    weights.push_back(std::to_string(weight));
  }
  const std::uint32_t packet = small.rbegin()->second;
  return fmt::format(
      "the weights {} all act alike: each sends one packet a turn, as a packet of {} bytes takes a "
      "weight of {}",
      report::listed(weights), packet, raw(blocks_for(charged_bytes(packet))));
}

}  // namespace

std::vector<std::string> arbitration_mistakes(const sm::PortQos& tables, const BusyVls& busy,
                                              std::optional<Vl> only) {
  const std::set<Vl> high = served_vls(tables.high, busy);
  const std::set<Vl> low = served_vls(tables.low, busy);
  std::vector<std::string> mistakes;
  for (const auto& [vl, packet] : busy) {
    if (high.contains(vl) || only.value_or(vl) != vl) {
      continue;
    }
    if (!low.contains(vl)) {
      mistakes.push_back(fmt::format(
          "VL{} has weight 0 in both tables, so it never sends, even on an idle link", raw(vl)));
    } else if (tables.high_limit == blocks::VlArbiter::kNoHighLimit && !high.empty()) {
      mistakes.push_back(
          fmt::format("a high limit of 255 is no limit, so VL{} gets nothing while VL{} is busy",
                      raw(vl), raw(*high.begin())));
    }
  }
  for (const auto* table : {&tables.high, &tables.low}) {
    if (const auto mistake = alike_weights(*table, busy)) {
      mistakes.push_back(*mistake);
    }
  }
  return mistakes;
}

std::optional<std::string> mapping_mistake(Sl sl, Vl asked, VlCount operational) {
  if (asked == kManagementVl) {
    return fmt::format("SL{} maps to VL15, which drops its packets", raw(sl));
  }
  if (const Vl folded = sm::fold_vl(asked, operational); folded != asked) {
    return fmt::format("SL{} maps to VL{}, beyond the link's {}, so it gets VL{}", raw(sl),
                       raw(asked), report::counted(count_of(operational), "operational VL"),
                       raw(folded));
  }
  return std::nullopt;
}

}  // namespace verbena::qos_tools
