#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "verbena/cosim/analysis/congestion_watch.hpp"
#include "verbena/cosim/analysis/findings.hpp"
#include "verbena/cosim/analysis/root_causes.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::platform {
namespace {

using report::percent;

constexpr std::size_t kMostRootsTold = 3;    // more roots with one cause make a single finding
constexpr std::size_t kMostVictimsTold = 5;  // one more finding lists the rest

// docs/results.md states these.
constexpr unsigned kLeastLooks = 3;
constexpr double kLeastPressing = 0.25;
constexpr Picoseconds kShortestPressing = microseconds(40);
constexpr double kLeastMarked = 0.0005;  // standard control needs few marks, and fewer when fast
constexpr std::uint64_t kLeastMarks = 8;
constexpr double kLeastBusyWhileMarking = 0.75;
constexpr double kLeastWaiting = 0.1;
constexpr double kMeanNearLineRate = 0.9;
constexpr double kLeastNearLineRate = 0.75;

struct RootPort {
  const report::PortResult* port;
  const CongestionWatch::Root* seen;
  double pressing;  // a share of the time
  double marked;    // a share of its packets
};

struct VictimFlow {
  const report::FlowResult* flow;
  const CongestionWatch::FlowWaits* seen;
  bool blocked;  // or only queued
  std::size_t senders = 0;
  double waiting = 0;  // the share of the time, as a mean over those senders
};

class CongestionFinder {
 public:
  CongestionFinder(const Platform& platform, const CongestionWatch& watch,
                   const report::Results& results)
      : platform_(platform), topology_(platform.topology()), watch_(watch), results_(results) {
    find_flows_near_line_rate();
    choose_roots();
    choose_victims();
  }

  Findings findings() const {
    Findings findings;
    std::vector<PortRef> ports;
    std::map<PortRef, RootPort> by_port;
    for (const RootPort& root : roots_) {
      ports.push_back(root.port->port);
      by_port.emplace(root.port->port, root);
    }
    const std::vector<RootCause> root_causes = find_root_causes(platform_, results_, ports);
    for (const RootCause& cause : root_causes) {
      if (cause.fault) {
        findings.push_back(*cause.fault);
      }
    }
    for (const RootCause& cause : root_causes) {
      std::vector<RootPort> roots;
      roots.reserve(cause.roots.size());
      for (const PortRef port : cause.roots) {
        roots.push_back(by_port.at(port));
      }
      tell_roots(roots, cause.explanation, findings);
    }
    tell_victims(findings);
    return findings;
  }

 private:
  double share_of(Picoseconds time) const {
    return time.in_nanoseconds() / watch_.time_watched().in_nanoseconds();
  }

  // Queues that cost a flow's senders next to nothing are not worth a finding.
  void find_flows_near_line_rate() {
    std::map<NodeIndex, double> utilisation;
    for (const report::PortResult& port : results_.ports) {
      if (topology_[port.port.node].server) {
        utilisation[port.port.node] = std::max(utilisation[port.port.node], port.utilisation);
      }
    }
    for (const report::FlowResult& flow : results_.flows) {
      double sum = 0;
      double least = 1;
      for (const report::HostGoodput& sender : flow.senders) {
        sum += utilisation[sender.host];
        least = std::min(least, utilisation[sender.host]);
      }
      is_near_line_rate_.push_back(!flow.senders.empty() && least >= kLeastNearLineRate &&
                                   sum >= kMeanNearLineRate *
                                              static_cast<double>(flow.senders.size()));
    }
  }

  bool is_harmless(const CongestionWatch::Root& root) const {
    return !root.queued_bytes.empty() &&
           std::ranges::all_of(root.queued_bytes, [this](const auto& queued) {
             return is_near_line_rate_[queued.first];
           });
  }

  void choose_roots() {
    // A starved VL or a loop is the better explanation of its ports' queues.
    std::set<PortRef> explained;
    for (const report::Finding& finding : results_.findings) {
      if (finding.kind != "unreachable") {
        explained.insert(finding.ports.begin(), finding.ports.end());
      }
    }
    for (const report::PortResult& port : results_.ports) {
      const auto seen = watch_.roots().find(port.port);
      if (seen == watch_.roots().end() || explained.contains(port.port) || port.packets == 0 ||
          is_harmless(seen->second)) {
        continue;
      }
      const RootPort root{&port, &seen->second, share_of(seen->second.pressing),
                          static_cast<double>(port.marked) / static_cast<double>(port.packets)};
      if ((root.pressing >= kLeastPressing && root.seen->pressing >= kShortestPressing) ||
          (root.marked >= kLeastMarked && port.marked >= kLeastMarks &&
           port.utilisation + port.stalled >= kLeastBusyWhileMarking)) {
        roots_.push_back(root);
        root_ports_.insert(port.port);
      }
    }
    std::ranges::stable_sort(roots_, std::greater(), [](const RootPort& root) {
      return std::pair(root.seen->port_time_ns, root.marked);
    });
  }

  VictimFlow assess(std::size_t flow, bool blocked) const {
    VictimFlow victim{&results_.flows[flow], &watch_.flows().at(flow), blocked};
    // A light flow has a packet anywhere for only so much of the time.
    const double least = kLeastWaiting * platform_.scenario().flows[flow].profile.load;
    Picoseconds total;
    for (const auto& [lid, waits] : victim.seen->senders) {
      const CongestionWatch::Wait& wait = blocked ? waits.blocked : waits.queued;
      if (wait.looks >= kLeastLooks && share_of(wait.time) >= least) {
        ++victim.senders;
        total += wait.time;
      }
    }
    victim.waiting =
        share_of(total) / static_cast<double>(std::max<std::size_t>(victim.senders, 1));
    return victim;
  }

  void choose_victims() {
    for (const auto& [flow, waits] : watch_.flows()) {
      for (const bool blocked : {true, false}) {
        if (const VictimFlow victim = assess(flow, blocked);
            victim.senders > 0 && !is_near_line_rate_[flow] && !causes(victim).empty()) {
          victims_.push_back(victim);
          break;
        }
      }
    }
    std::ranges::stable_sort(victims_, std::greater(), [](const VictimFlow& victim) {
      return std::pair(victim.blocked, victim.waiting * static_cast<double>(victim.senders));
    });
  }

  // The roots, the most harmful first, less those that did under a tenth of its harm.
  std::vector<PortRef> causes(const VictimFlow& victim) const {
    const auto harm = [&](PortRef root) {
      const CongestionWatch::Harm& done = victim.seen->by_root.at(root);
      return (victim.blocked ? done.blocked : done.queued).count;
    };
    std::vector<PortRef> roots;
    for (const auto& [root, done] : victim.seen->by_root) {
      if (harm(root) > 0 && (victim.blocked || root_ports_.contains(root))) {
        roots.push_back(root);
      }
    }
    std::ranges::stable_sort(roots, std::greater(), harm);
    roots.erase(
        std::ranges::find_if(roots, [&](PortRef root) { return harm(root) < harm(roots[0]) / 10; }),
        roots.end());
    return roots;
  }

  void tell_roots(const std::vector<RootPort>& roots, const std::string& explanation,
                  Findings& findings) const {
    const std::size_t first = findings.size();
    if (roots.size() > kMostRootsTold) {
      findings.push_back(describe_together(roots));
    } else {
      for (const RootPort& root : roots) {
        findings.push_back(describe(root));
      }
    }
    for (report::Finding& finding : std::span(findings).subspan(first)) {
      finding.text += explanation.empty() ? "" : ' ' + explanation;
    }
  }

  void tell_victims(Findings& findings) const {
    const std::size_t told =
        victims_.size() <= kMostVictimsTold + 1 ? victims_.size() : kMostVictimsTold;
    for (const VictimFlow& victim : std::span(victims_).first(told)) {
      findings.push_back(describe(victim));
    }
    if (told < victims_.size()) {
      findings.push_back(describe_rest(std::span(victims_).subspan(told)));
    }
  }

  std::vector<std::string> feeding_flows(const RootPort& root) const {
    std::vector<std::string> names;
    names.reserve(root.seen->queued_bytes.size());
    for (const auto& [flow, bytes] : root.seen->queued_bytes) {
      names.push_back(results_.flows[flow].name);
    }
    return names;
  }

  report::Finding describe(const RootPort& root) const {
    const report::PortResult& port = *root.port;
    const formats::Node& peer = topology_[topology_[port.port].peer.value().node];
    const std::vector<std::string> flows = feeding_flows(root);
    std::string text = fmt::format(
        "Port {}, to {}, is a root of congestion: more comes through {}{} than it can pass on. "
        "It sent {} of the time",
        topology_.port_name(port.port), peer.name,
        report::counted(root.seen->inputs.count(), "input"),
        flows.empty() ? "" : ", from " + report::flows_named(flows) + ",",
        percent(port.utilisation));
    if (port.stalled >= kLeastWaiting) {
      text +=
          fmt::format(" and waited for credits from {} for {}", peer.name, percent(port.stalled));
    }
    if (root.pressing > 0) {
      text +=
          fmt::format(", and its back pressure held up {}{} for {}",
                      root.seen->most_held > 1 ? "as many as " : "",
                      report::counted(root.seen->most_held, "other queue"), percent(root.pressing));
    }
    text += '.';
    if (root.marked > 0) {
      text += fmt::format(" Congestion control marked {} of its packets.", percent(root.marked));
    }
    return {.kind = "congestion-root", .text = text, .ports = {port.port}, .flows = flows};
  }

  report::Finding describe_together(std::span<const RootPort> roots) const {
    report::Finding finding{.kind = "congestion-root"};
    std::set<std::string> flows;
    for (const RootPort& root : roots) {
      finding.ports.push_back(root.port->port);
      std::ranges::copy(feeding_flows(root), std::inserter(flows, flows.end()));
    }
    finding.flows.assign(flows.begin(), flows.end());
    const report::PortResult& worst = *roots.front().port;
    finding.text = fmt::format(
        "{} are roots of congestion{}: more comes to each than it can pass on. The worst is {}, to "
        "{}, which sent {} of the time.",
        report::counted(roots.size(), "port"),
        flows.empty() ? "" : " for " + report::flows_named(finding.flows),
        topology_.port_name(worst.port), topology_[topology_[worst.port].peer.value().node].name,
        percent(worst.utilisation));
    return finding;
  }

  report::Finding describe(const VictimFlow& victim) const {
    const report::FlowResult& flow = *victim.flow;
    const std::vector<PortRef> roots = causes(victim);
    const PortRef where = victim.seen->by_root.at(roots.front()).where;
    const std::string packets =
        flow.senders.size() == 1
            ? "its packets"
            : fmt::format("packets of {} of its {}", report::with_commas(victim.senders),
                          report::counted(flow.senders.size(), "sender"));
    report::Finding finding{.kind = "victim-flow", .ports = roots, .flows = {flow.name}};
    finding.text = fmt::format(
        "Flow {} is a victim of the congestion at {}: {} were not going there, yet {} {} {} for {} "
        "of the time. {}It got {:.2f} Gb/s.",
        flow.name, report::listed(port_names(topology_, roots)), packets,
        victim.blocked ? "waited for credits" : "queued with that traffic",
        roots.size() == 1 && victim.senders == 1 ? "at" : "at ports such as",
        topology_.port_name(where), percent(victim.waiting),
        victim.blocked ? "" : "Congestion control kept the back pressure from stopping it. ",
        flow.goodput_gbps);
    return finding;
  }

  report::Finding describe_rest(std::span<const VictimFlow> victims) const {
    report::Finding finding{.kind = "victim-flow"};
    std::set<PortRef> roots;
    for (const VictimFlow& victim : victims) {
      finding.flows.push_back(victim.flow->name);
      roots.insert(causes(victim).front());
    }
    finding.ports.assign(roots.begin(), roots.end());
    finding.text =
        fmt::format("Another {} are victims of congestion, the worst first: {}.",
                    report::counted(victims.size(), "flow"), report::listed(finding.flows));
    return finding;
  }

  const Platform& platform_;
  const formats::Topology& topology_;
  const CongestionWatch& watch_;
  const report::Results& results_;
  std::vector<bool> is_near_line_rate_;  // by flow
  std::vector<RootPort> roots_;
  std::set<PortRef> root_ports_;
  std::vector<VictimFlow> victims_;
};

}  // namespace

Findings find_congestion(const Platform& platform, const CongestionWatch& watch,
                         const report::Results& results) {
  return watch.looks() < kLeastLooks ? Findings{}
                                     : CongestionFinder(platform, watch, results).findings();
}

}  // namespace verbena::platform
