// The finding outage: hosts whose ports were down, and senders that stalled after a loss.

#include <fmt/format.h>

#include <algorithm>

#include "verbena/cosim/analysis/fault_meter.hpp"
#include "verbena/cosim/analysis/findings.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::platform {
namespace {

// One more finding lists the rest.
constexpr std::size_t kMostOutagesTold = 5;

struct Outage {
  Spells spells;
  report::Finding finding;
};

class OutageFinder {
 public:
  OutageFinder(const Platform& platform, const Flows& flows, const FaultMeter& meter,
               Picoseconds end)
      : topology_(platform.topology()), flows_(flows), downtime_(meter.downtime()), end_(end) {}

  Findings findings() {
    std::map<PortRef, std::vector<std::string>> flows_at;
    for (const Flows::Flow& flow : flows_.all()) {
      Picoseconds longest_down;
      for (const PortRef port : ports_that_were_down(flow)) {
        flows_at[port].push_back(flow.spec.name);
        longest_down = std::max(longest_down, downtime_.at(port).longest);
      }
      add_stalls(flow, longest_down);
    }
    for (const auto& [port, names] : flows_at) {
      const Spells& spells = downtime_.at(port);
      add(spells,
          fmt::format("Port {} was not active {}, so {} could not send or receive there.",
                      topology_.port_name(port), describe(spells), report::flows_named(names)),
          {port}, names);
    }
    return tell();
  }

 private:
  std::string describe(const Spells& spells) const {
    const std::string longest =
        fmt::format("for {}, from {} {}", report::readable(spells.longest),
                    report::readable(spells.longest_from - flows_.started_at()),
                    spells.longest_from + spells.longest >= end_ ? "after the start until the end"
                                                                 : "after the start");
    return spells.count == 1 ? longest
                             : fmt::format("{} times, for {} in all and at longest {}",
                                           report::with_commas(spells.count),
                                           report::readable(spells.total), longest);
  }

  std::set<PortRef> ports_that_were_down(const Flows::Flow& flow) const {
    std::set<PortRef> ports;
    const auto check = [&](NodeIndex host) {
      const PortRef port{host, *topology_[host].first_cabled_port()};
      const auto down = downtime_.find(port);
      if (down == downtime_.end()) {
        return;
      }
      const Spells& spells = down->second;
      const bool came_before = spells.last_end <= flows_.started_at() + flow.spec.profile.start;
      if (!came_before && !flows_.was_over_by(flow, spells.first_from)) {
        ports.insert(port);
      }
    };
    if (downtime_.empty()) {
      return ports;
    }
    const bool paired = traffic::has_fixed_partner(flow.spec.profile.pattern);
    for (const Flows::Sender& sender : flow.senders) {
      check(sender.port.node);
      if (paired) {
        check(flow.host_at.at(sender.destinations[0]));
      }
    }
    for (const auto& [lid, host] : flow.host_at) {
      if (!paired) {
        check(host);
      }
    }
    return ports;
  }

  // A stall that lasts about as long as a port of the flow was down says nothing new.
  void add_stalls(const Flows::Flow& flow, Picoseconds longest_down) {
    auto stalls = flows_.stalls(flow);
    std::erase_if(stalls, [&](const auto& stall) {
      return stall.second.longest <= longest_down + Picoseconds{longest_down.count / 10};
    });
    // A flow that never delivered has not stalled: no-delivery tells of it.
    if (stalls.empty() || flows_.delivered(flow).last_delivery == kNever) {
      return;
    }
    const auto& [host, spells] = *std::ranges::max_element(
        stalls, {}, [](const auto& stall) { return stall.second.longest; });
    const traffic::Profile& profile = flow.spec.profile;
    std::string text = fmt::format("After losing a packet, flow {} delivered nothing from {} {}.",
                                   flow.spec.name, topology_[host].name, describe(spells));
    if (stalls.size() > 1) {
      text += fmt::format(" Another {} stalled too.", report::counted(stalls.size() - 1, "sender"));
    }
    if (profile.transport == Transport::kRc) {
      text += fmt::format(
          " When no later packet arrives, RC sends again only after its ACK timeout of {}.",
          report::readable(nanoseconds(std::int64_t{4096} << profile.ack_timeout)));
    }
    add(spells, text, {}, {flow.spec.name});
  }

  void add(const Spells& spells, std::string text, std::vector<PortRef> ports,
           std::vector<std::string> names) {
    outages_.push_back({spells,
                        {.kind = "outage",
                         .text = std::move(text),
                         .ports = std::move(ports),
                         .flows = std::move(names)}});
  }

  Findings tell() {
    // Ports come first, as they are the cause of the stalls.
    std::ranges::stable_sort(outages_, std::greater(), [](const Outage& outage) {
      return std::pair(outage.finding.ports.size(), outage.spells.total);
    });
    Findings findings;
    report::Finding rest{.kind = "outage"};
    std::set<std::string> rest_flows;
    Picoseconds rest_longest;
    for (const auto& [spells, finding] : outages_) {
      if (findings.size() < kMostOutagesTold) {
        findings.push_back(finding);
      } else {
        rest.ports.insert(rest.ports.end(), finding.ports.begin(), finding.ports.end());
        rest_flows.insert(finding.flows.begin(), finding.flows.end());
        rest_longest = std::max(rest_longest, spells.longest);
      }
    }
    if (outages_.size() > findings.size()) {
      rest.flows.assign(rest_flows.begin(), rest_flows.end());
      rest.text = fmt::format("Another {} of up to {} hit {}.",
                              report::counted(outages_.size() - findings.size(), "outage"),
                              report::readable(rest_longest), report::flows_named(rest.flows));
      findings.push_back(rest);
    }
    return findings;
  }

  const formats::Topology& topology_;
  const Flows& flows_;
  std::map<PortRef, Spells> downtime_;
  Picoseconds end_;
  std::vector<Outage> outages_;
};

}  // namespace

Findings find_outages(const Platform& platform, const Flows& flows, const FaultMeter& meter,
                      Picoseconds end) {
  return OutageFinder(platform, flows, meter, end).findings();
}

}  // namespace verbena::platform
