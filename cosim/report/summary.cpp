#include "verbena/cosim/report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "verbena/cosim/report/job_summary.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::report {
namespace {

using formats::Topology;

std::string line(std::string_view label, std::string_view text) {
  return fmt::format("{:<9}{}\n", label, text);
}

std::string sender_range(const FlowResult& flow) {
  if (flow.senders.size() < 2) {
    return "";
  }
  const auto [least, most] = std::ranges::minmax(flow.senders, {}, &HostGoodput::gbps);
  return fmt::format("{:.2f} to {:.2f}", least.gbps, most.gbps);
}

// The mean of the senders' goodput, each as a share of its link's data rate.
std::string share_of_link(const Topology& topology, const FlowResult& flow) {
  double sum = 0;
  for (const HostGoodput& sender : flow.senders) {
    if (const auto port = topology[sender.host].first_cabled_port()) {
      sum += sender.gbps / topology.link_rate({sender.host, *port}).data_rate().gigabits_per_second;
    }
  }
  return flow.senders.empty() ? "-" : percent(sum / static_cast<double>(flow.senders.size()));
}

std::string message_table(const std::vector<FlowResult>& flows, std::size_t width) {
  const auto row = [width](const auto&... cells) {
    return fmt::format("{1:<{0}} {2:>8} {3:>10} {4:>52} {5:>8} {6:>8} {7:>8}\n", width, cells...);
  };
  std::string table = row("", "Messages", "Finish", "Message latency mean", "p50", "p99", "max");
  for (const FlowResult& flow : flows) {
    const LatencyHistogram& latency = flow.message_latency;
    const auto time = [&](Picoseconds value) {
      return latency.count() > 0 ? readable(value) : "-";
    };
    table +=
        row(flow.name, with_commas(latency.count()), flow.finish ? readable(*flow.finish) : "-",
            time({std::llround(latency.mean_ns() * 1e3)}), time(latency.quantile(0.5)),
            time(latency.quantile(0.99)), time(latency.max()));
  }
  return table;
}

std::string flow_table(const Topology& topology, const std::vector<FlowResult>& flows) {
  std::size_t width = 4;
  for (const FlowResult& flow : flows) {
    width = std::max(width, flow.name.size());
  }
  const auto row = [width](const auto&... cells) {
    return fmt::format(
        "{1:<{0}} {2:>8} {3:>10} {4:>11} {5:>8} {6:>17} {7:>13} {8:>8} {9:>8} {10:>8}\n", width,
        cells...);
  };
  std::string table = row("Flow", "Senders", "Gb/s", "per sender", "of link", "range",
                          "Latency mean", "p50", "p99", "max");
  for (const FlowResult& flow : flows) {
    const LatencyHistogram& latency = flow.latency;
    const auto time = [&](Picoseconds value) {
      return latency.count() > 0 ? readable(value) : "-";
    };
    table +=
        row(flow.name, with_commas(flow.senders.size()), fmt::format("{:.2f}", flow.goodput_gbps),
            fmt::format("{:.2f}", flow.goodput_gbps / static_cast<double>(std::max<std::size_t>(
                                                          flow.senders.size(), 1))),
            share_of_link(topology, flow), sender_range(flow),
            time({std::llround(latency.mean_ns() * 1e3)}), time(latency.quantile(0.5)),
            time(latency.quantile(0.99)), time(latency.max()));
  }
  return table + '\n' + message_table(flows, width);
}

std::string extreme_port(const Topology& topology, const std::vector<PortResult>& ports,
                         std::string_view label, double PortResult::*share, std::string_view what) {
  const auto port = std::ranges::max_element(ports, {}, share);
  if (port == ports.end() || (*port).*share < 0.005) {
    return "";
  }
  return line(label, fmt::format("{} to {}, {} {:.0f}% of the time", topology.port_name(port->port),
                                 topology.port_name(topology[port->port].peer.value()), what,
                                 (*port).*share * 100));
}

std::string packet_totals(const Totals& totals) {
  return fmt::format(
      "{} sent, {}{} delivered, {} dropped, {} in flight{}", with_commas(totals.sent),
      totals.copied > 0 ? with_commas(totals.copied) + " copied, " : "",
      with_commas(totals.delivered), with_commas(totals.dropped), with_commas(totals.in_flight),
      totals.unclaimed > 0
          ? fmt::format("; {} had no member to reach",
                        counted(totals.unclaimed, "further copy", "further copies"))
          : "");
}

std::string run_setting(const formats::Scenario& scenario, const Results& results) {
  const Topology& topology = scenario.topology;
  const SubnetResult& subnet = results.subnet;
  std::string text = summarise(topology) + line("Hardware", listed(scenario.profile_names()));
  if (subnet.manager) {
    text += line("Subnet", fmt::format("up after {} and {} from {}, {} routing",
                                       readable(subnet.up_after), counted(subnet.mads, "MAD"),
                                       topology[*subnet.manager].name, subnet.routing));
  }
  text +=
      line("Measured", fmt::format("{} after a warm-up of {}, seed {}", readable(results.duration),
                                   readable(results.warmup), scenario.run.seed));
  return text;
}

}  // namespace

std::vector<std::pair<LinkRate, std::size_t>> count_link_rates(const Topology& topology) {
  std::vector<std::pair<LinkRate, std::size_t>> counts;
  for (const formats::PortRef end : topology.links()) {
    const LinkRate rate = topology.link_rate(end);
    auto count = std::ranges::find(counts, rate, &std::pair<LinkRate, std::size_t>::first);
    if (count == counts.end()) {
      count = counts.insert(count, {rate, 0});
    }
    ++count->second;
  }
  std::ranges::stable_sort(counts, std::greater(), &std::pair<LinkRate, std::size_t>::second);
  return counts;
}

std::string summarise(const Topology& topology) {
  const std::size_t adapters = topology.count(NodeType::kAdapter);
  std::string nodes = counted(topology.count(NodeType::kSwitch), "switch", "switches") + ", " +
                      counted(adapters, "adapter");
  if (const std::size_t inside = adapters - topology.hosts().size(); inside > 0) {
    nodes += fmt::format(" ({} of them inside switches)", with_commas(inside));
  }
  if (const std::size_t routers = topology.count(NodeType::kRouter); routers > 0) {
    nodes += ", " + counted(routers, "router");
  }
  std::vector<std::string> rates;
  for (const auto& [rate, links] : count_link_rates(topology)) {
    rates.push_back(with_commas(links) + " at " + formats::to_string(rate));
  }
  return line("Fabric", nodes + ", " + counted(topology.links().size(), "link")) +
         line("Links", fmt::format("{}", fmt::join(rates, ", ")));
}

std::string summarise_run(const formats::Scenario& scenario, const Results& results) {
  return run_setting(scenario, results) + line("Packets", packet_totals(results.totals));
}

std::string summarise(const formats::Scenario& scenario, const Results& results) {
  const Topology& topology = scenario.topology;
  std::string text = run_setting(scenario, results);
  if (!results.jobs.empty()) {
    text += '\n' + summarise_jobs(topology, results.jobs);
  }
  if (!results.flows.empty()) {
    text += '\n' + flow_table(topology, results.flows);
  } else if (scenario.jobs.empty()) {
    text += "\nThe scenario has no flows.\n";
  }
  text += '\n' + line("Packets", packet_totals(results.totals));
  text += extreme_port(topology, results.ports, "Busiest", &PortResult::utilisation, "sending");
  text += extreme_port(topology, results.ports, "Stalled", &PortResult::stalled, "held up");
  const Cost& cost = results.cost;
  text += line(
      "Cost",
      fmt::format("{:.2f} s to bring up, {:.2f} s for {} on {}, {} MB", cost.setup_wall_s,
                  cost.traffic_wall_s, counted(results.totals.data_hops, "hop"),
                  counted(cost.threads, "thread"), with_commas(cost.peak_rss_bytes / 1'000'000)));
  if (cost.rtl_cycles > 0) {
    text += line("RTL", counted(cost.rtl_cycles, "cycle"));
  }
  return text + summarise(results.findings);
}

std::string summarise(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("\n{}: {}\n", finding.kind, finding.text);
  }
  return text;
}

}  // namespace verbena::report
