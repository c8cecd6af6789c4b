#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "verbena/cosim/analysis/findings.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::platform {
namespace {

// Why a flow's packets came out of order, and what that costs. Empty if order does not matter to
// it. Switches keep the packets that need their order on fixed routes, so adaptive routing itself
// is the cause only where a sender takes its receiver for one that places data out of order.
std::string_view harm_of_reordering(const formats::Scenario& scenario, const formats::Flow& flow) {
  const auto is_cut_up = [&](std::uint32_t bytes) { return bytes > bytes_of(scenario.fabric.mtu); };
  const auto places_out_of_order = [&](NodeIndex host) {
    return scenario.hardware_of(host).nics.out_of_order;
  };
  switch (flow.profile.transport) {
    case Transport::kRc:
      if (std::ranges::all_of(flow.to, places_out_of_order)) {
        return "";
      }
      return std::ranges::any_of(flow.from, places_out_of_order)
                 ? "Only some of the NICs place data out of order, and at the others RC goes back "
                   "and sends again all that followed a gap. Set nic.out_of_order for all alike."
                 : "The routes changed under them, and RC goes back and sends again all that "
                   "followed a gap.";
    case Transport::kUc:
      return std::ranges::any_of(flow.profile.message_bytes, is_cut_up)
                 ? "The routes changed under them, and UC loses each message whose packets are out "
                   "of order."
                 : "";
    case Transport::kTcp:
    case Transport::kIwarp:
      return "The routes changed under them, and TCP may take a gap for a loss, send again and "
             "slow down.";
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
  std::map<std::string_view, Sufferers> by_harm;
  for (std::size_t index = 0; index < flows.size(); ++index) {
    const std::string_view harm = harm_of_reordering(scenario, scenario.flows[index]);
    if (flows[index].reordered > 0 && !harm.empty()) {
      by_harm[harm].flows.push_back(flows[index].name);
      by_harm[harm].packets += flows[index].reordered;
    }
  }
  Findings findings;
  for (const auto& [harm, sufferers] : by_harm) {
    findings.push_back({.kind = "reordering",
                        .text = fmt::format("{} of {} arrived out of order. {}",
                                            report::counted(sufferers.packets, "packet"),
                                            report::flows_named(sufferers.flows), harm),
                        .flows = sufferers.flows});
  }
  return findings;
}

}  // namespace verbena::platform
