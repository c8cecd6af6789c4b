#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "verbena/cosim/analysis/findings.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::platform {
namespace {

// Empty if order does not matter to the flow.
std::string_view cost_of_reordering(const traffic::Profile& profile, Mtu mtu) {
  const auto is_cut_up = [mtu](std::uint32_t bytes) { return bytes > bytes_of(mtu); };
  switch (profile.transport) {
    case Transport::kRc:
      return "RC goes back and sends again all that followed a gap";
    case Transport::kUc:
      return std::ranges::any_of(profile.message_bytes, is_cut_up)
                 ? "UC loses each message whose packets are out of order"
                 : "";
    case Transport::kTcp:
    case Transport::kIwarp:
      return "TCP may take a gap for a loss, send again and slow down";
    case Transport::kUd:
      break;
  }
  return "";
}

}  // namespace

Findings find_reordering(const formats::Scenario& scenario,
                         std::span<const report::FlowResult> flows) {
  struct Sufferers {
    std::vector<std::string> flows;
    std::uint64_t packets = 0;
  };
  std::map<std::string_view, Sufferers> by_cost;
  for (std::size_t index = 0; index < flows.size(); ++index) {
    const std::string_view cost =
        cost_of_reordering(scenario.flows[index].profile, scenario.fabric.mtu);
    if (flows[index].reordered > 0 && !cost.empty()) {
      by_cost[cost].flows.push_back(flows[index].name);
      by_cost[cost].packets += flows[index].reordered;
    }
  }
  Findings findings;
  for (const auto& [cost, sufferers] : by_cost) {
    findings.push_back(
        {.kind = "reordering",
         .text = fmt::format("Adaptive routing reordered {} of {}, and {}. To lessen that, try "
                             "switch.adaptive = \"bounded\" with a longer switch.adaptive_hold.",
                             report::counted(sufferers.packets, "packet"),
                             report::flows_named(sufferers.flows), cost),
         .flows = sufferers.flows});
  }
  return findings;
}

}  // namespace verbena::platform
