// The findings packet-loss, no-delivery and unfinished.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "verbena/cosim/analysis/fault_meter.hpp"
#include "verbena/cosim/analysis/findings.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::platform {
namespace {

const char* explanation_of(link::DropReason reason) {
  using enum link::DropReason;
  switch (reason) {
    case kLinkDown:
      return "the link was down or not yet active";
    case kBadCrc:
      return "bit errors broke their CRCs";
    case kBufferOverrun:
      return "the input buffer had no room for them";
    case kNoRoute:
      return "the switch had no route for them";
    case kNoVl:
      return "their SL maps to no data VL";
    case kTooLarge:
      return "they exceed the link's MTU";
    case kTooOld:
      return "they waited past the head-of-queue lifetime";
    case kBadPKey:
      return "the port does not have their P_Key";
    case kWrongAddress:
      return "the port does not have their destination LID";
    case kByModule:
      return "your module dropped them";
    case kRejected:
    case kNoMember:
      break;
  }
  return "they were duplicates, followed a gap, or found no queue pair ready";
}

// Why nothing arrived, when no fault of the fabric is to blame.
std::string why_nothing_arrived(const Flows& flows, const Flows::Flow& flow, Picoseconds end) {
  if (flow.senders.empty()) {
    return "none of its senders has a receiver";
  }
  if (flows.next_message_due(flow) == kNever && flows.delivered(flow).last_delivery != kNever) {
    return fmt::format("its last packet arrived after {}, in the warm-up; set run.warmup = 0",
                       report::readable(flows.delivered(flow).last_delivery - flows.started_at()));
  }
  if (flows.started_at() + flow.spec.profile.start >= end) {
    return "the run ended before its start; lengthen run.duration";
  }
  if (flows.next_message_due(flow) != kNever && flows.next_message_due(flow) >= end) {
    return "at its load and gap, no message was due; lengthen run.duration";
  }
  return "its packets were still waiting or under way at the end; lengthen run.duration";
}

}  // namespace

Findings find_packet_loss(const Platform& platform, const Flows& flows, const FaultMeter& meter,
                          const report::Results& results) {
  const report::Totals& totals = results.totals;
  if (meter.losses().empty()) {
    return {};
  }
  struct Cause {
    std::uint64_t packets = 0;
    std::string text;
  };
  report::Finding finding{.kind = "packet-loss"};
  std::vector<Cause> causes;
  std::set<PortRef> named;
  for (const auto& [reason, by_port] : meter.losses()) {
    Cause& cause = causes.emplace_back();
    std::vector<PortRef> ports;
    for (const auto& [port, packets] : by_port) {
      cause.packets += packets;
      ports.push_back(port);
    }
    std::ranges::stable_sort(ports, std::greater(),
                             [&counts = by_port](PortRef port) { return counts.at(port); });
    cause.text =
        fmt::format("{} at {}, as {}", report::with_commas(cause.packets),
                    report::listed(port_names(platform.topology(), ports)), explanation_of(reason));
    std::ranges::copy_if(ports, std::back_inserter(finding.ports),
                         [&](PortRef port) { return named.insert(port).second; });
  }
  std::ranges::stable_sort(causes, std::greater(), &Cause::packets);
  for (const std::size_t flow : meter.flows_with_losses()) {
    finding.flows.push_back(flows.all()[flow].spec.name);
  }

  const std::uint64_t lost = std::transform_reduce(causes.begin(), causes.end(), std::uint64_t{0},
                                                   std::plus(), std::mem_fn(&Cause::packets));
  const double share = static_cast<double>(lost) / static_cast<double>(totals.sent + totals.copied);
  finding.text =
      fmt::format("{}{} lost, {:.3g}% of all", report::counted(lost, "packet"),
                  (finding.flows.empty() ? "" : " of " + report::flows_named(finding.flows)) +
                      (lost == 1 ? " was" : " were"),
                  100 * share);
  for (const Cause& cause : causes) {
    finding.text += (&cause == causes.data() ? ": " : "; ") + cause.text;
  }
  finding.text += '.';
  std::uint64_t given_up = 0;
  for (const report::FlowResult& flow : results.flows) {
    given_up += flow.messages ? flow.messages->failed : 0;
  }
  if (given_up > 0) {
    finding.text +=
        fmt::format(" RC gave up {} after seven retries.", report::counted(given_up, "message"));
  }
  return {finding};
}

Findings find_silent_flows(const Flows& flows, const report::Results& results, Picoseconds end) {
  std::set<std::string_view> explained;
  for (const report::Finding& finding : results.findings) {
    explained.insert(finding.flows.begin(), finding.flows.end());
  }
  std::map<std::string, std::vector<std::string>> by_cause;  // which is empty if it is explained
  for (const Flows::Flow& flow : flows.all()) {
    if (flows.delivered(flow).bytes == 0 && !flow.spec.carries_job) {
      const bool is_explained = results.failed() || explained.contains(flow.spec.name);
      by_cause[is_explained ? "" : why_nothing_arrived(flows, flow, end)].push_back(flow.spec.name);
    }
  }
  Findings findings;
  for (const auto& [cause, names] : by_cause) {
    findings.push_back(
        {.kind = "no-delivery",
         .text = fmt::format("Nothing of {} arrived in the measured {}{}{}.",
                             report::flows_named(names), report::readable(results.duration),
                             cause.empty() ? "" : ": ", cause),
         .fails_run = !cause.empty(),
         .flows = names});
  }
  return findings;
}

Findings find_unfinished_flows(const Flows& flows, const report::Results& results) {
  std::map<std::string_view, std::vector<std::string>> by_cause;
  for (const Flows::Flow& flow : flows.all()) {
    if (flow.spec.profile.is_finite() && flows.delivered(flow).bytes > 0 &&
        !flows.finished_at(flow)) {
      // TCP has ended only when no byte is left in a connection that still stands.
      const bool were_lost =
          flows.progress(flow).has_ended &&
          (flow.has_losses || traffic::is_offloaded(flow.spec.profile.transport));
      by_cause[were_lost ? "some messages were lost"
                         : "messages were still waiting or under way when the run ended"]
          .push_back(flow.spec.name);
    }
  }
  Findings findings;
  for (const auto& [cause, names] : by_cause) {
    findings.push_back(
        {.kind = "unfinished",
         .text = fmt::format("Not all of {} arrived in the measured {}: {}.",
                             report::flows_named(names), report::readable(results.duration), cause),
         .flows = names});
  }
  return findings;
}

}  // namespace verbena::platform
