#include "verbena/cosim/report/results_json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <ostream>
#include <utility>

#include "verbena/cosim/report/summary.hpp"

namespace verbena::report {
namespace {

using formats::Topology;
using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;

// Descriptions in dumps are not always UTF-8.
std::string text_of(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

double rounded(double value) {
  return std::round(value * 1e6) / 1e6;
}

Json fabric_json(const Topology& topology) {
  Json rates = Json::object();
  for (const auto& [rate, links] : count_link_rates(topology)) {
    rates[formats::to_string(rate)] = links;
  }
  return {{"switches", topology.count(NodeType::kSwitch)},
          {"adapters", topology.count(NodeType::kAdapter)},
          {"links", topology.links().size()},
          {"routers", topology.count(NodeType::kRouter)},
          {"hosts", topology.hosts().size()},
          {"link_rates", rates}};
}

Json hosts_json(const Topology& topology, const std::vector<HostGoodput>& hosts) {
  Json list = Json::array();
  for (const HostGoodput& host : hosts) {
    list.push_back({{"host", topology[host.host].name}, {"goodput_gbps", rounded(host.gbps)}});
  }
  return list;
}

Json latency_json(const LatencyHistogram& latency) {
  return {{"mean", rounded(latency.mean_ns())},
          {"p50", latency.quantile(0.5).in_nanoseconds()},
          {"p99", latency.quantile(0.99).in_nanoseconds()},
          {"max", latency.max().in_nanoseconds()}};
}

Json flow_json(const Topology& topology, const FlowResult& flow) {
  return {{"goodput_gbps", rounded(flow.goodput_gbps)},
          {"reordered", flow.reordered},
          {"latency_ns", latency_json(flow.latency)},
          {"message_latency_ns", latency_json(flow.message_latency)},
          {"finish_ns", flow.finish ? Json(flow.finish->in_nanoseconds()) : Json()},
          {"packets", flow.latency.count()},
          {"messages", flow.messages ? Json{{"sent", flow.messages->sent},
                                            {"received", flow.messages->received},
                                            {"failed", flow.messages->failed}}
                                     : Json()},
          {"senders", hosts_json(topology, flow.senders)},
          {"receivers", hosts_json(topology, flow.receivers)}};
}

Json critical_path_json(const Topology& topology, const CriticalPath& path) {
  Json ports = Json::array();
  for (const PortWait& wait : path.ports) {
    ports.push_back(
        {{"port", topology.port_name(wait.port)}, {"waiting_ns", wait.time.in_nanoseconds()}});
  }
  return {{"compute_ns", path.compute.in_nanoseconds()},
          {"latency_ns", path.latency.in_nanoseconds()},
          {"transfer_ns", path.transfer.in_nanoseconds()},
          {"waiting_ns", path.waiting.in_nanoseconds()},
          {"ports", ports}};
}

Json job_json(const Topology& topology, const JobResult& job) {
  Json sizes = Json::array();
  for (const SizeClass& size : job.sizes) {
    sizes.push_back({{"least_bytes", size.least_bytes},
                     {"most_bytes", size.most_bytes},
                     {"messages", size.completion.count()}});
    sizes.back().update(latency_json(size.completion));
  }
  return {{"what", job.what},
          {"ranks", job.ranks},
          {"start_ns", job.start.in_nanoseconds()},
          {"finished", job.finished},
          {"time_ns", job.time.in_nanoseconds()},
          {"bytes", job.bytes},
          {"messages", job.messages},
          {"algbw_gbps", rounded(job.algbw_gbps)},
          {"busbw_gbps", rounded(job.busbw_gbps)},
          {"slowest_rank", job.slowest_rank},
          {"slowest_host", topology[job.slowest_host].name},
          {"bound_ns", job.bound.time.in_nanoseconds()},
          {"bound_links", job.bound.links},
          {"critical_path", critical_path_json(topology, job.critical_path)},
          {"message_latency_ns", sizes}};
}

Json port_json(const Topology& topology, const PortResult& port) {
  const formats::PortRef peer = topology[port.port].peer.value();
  // Plain braces would first build a JSON array for each field, which is slow with many ports.
  return Json::object_t{{"node", topology[port.port.node].name},
                        {"port", raw(port.port.port)},
                        {"peer", topology[peer.node].name},
                        {"peer_port", raw(peer.port)},
                        {"link", formats::to_string(port.rate)},
                        {"xmit_packets", port.packets},
                        {"xmit_bytes", port.bytes},
                        {"xmit_discards", port.discards},
                        {"xmit_marked", port.marked},
                        {"utilisation", rounded(port.utilisation)},
                        {"stalled", rounded(port.stalled)},
                        {"vl_bytes", port.vl_bytes}};
}

Json finding_json(const Topology& topology, const Finding& finding) {
  Json ports = Json::array();
  for (const formats::PortRef port : finding.ports) {
    ports.push_back(topology.port_name(port));
  }
  return {{"kind", finding.kind},
          {"text", finding.text},
          {"ports", ports},
          {"flows", finding.flows},
          {"jobs", finding.jobs}};
}

// The long lists are written an element a line, so that they are never in memory as a whole.
template <class Item, class Convert>
void write_list(std::ostream& out, const char* key, const std::vector<Item>& items,
                Convert convert) {
  out << "  \"" << key << "\": [";
  for (const Item& item : items) {
    out << (&item == items.data() ? "\n    " : ",\n    ") << text_of(convert(item), -1);
  }
  out << (items.empty() ? "],\n" : "\n  ],\n");
}

template <class Item, class Convert>
void write_by_name(std::ostream& out, const char* key, const std::vector<Item>& items,
                   Convert convert) {
  out << "  \"" << key << "\": {";
  for (const Item& item : items) {
    out << (&item == items.data() ? "\n    " : ",\n    ") << text_of(item.name, -1) << ": "
        << text_of(convert(item), -1);
  }
  out << (items.empty() ? "},\n" : "\n  },\n");
}

void write_member(std::ostream& out, const char* key, const Json& value, const char* end = ",\n") {
  out << "  \"" << key << "\": " << text_of(value, -1) << end;
}

Json cost_json(const Cost& cost) {
  Json json{{"setup_cpu_s", rounded(cost.setup_cpu_s)},
            {"traffic_cpu_s", rounded(cost.traffic_cpu_s)},
            {"setup_wall_s", rounded(cost.setup_wall_s)},
            {"traffic_wall_s", rounded(cost.traffic_wall_s)},
            {"threads", cost.threads},
            {"peak_rss_bytes", cost.peak_rss_bytes},
            {"rtl_cycles", cost.rtl_cycles},
            {"instructions", cost.instructions}};
  if (const auto& profile = cost.thread_profile) {
    json["thread_profile"] = {{"windows", profile->windows},
                              {"work_s", rounded(profile->work_s)},
                              {"longest_s", rounded(profile->longest_s)}};
  }
  return json;
}

void write_scenario(std::ostream& out, const formats::Scenario& scenario) {
  out << R"(  "scenario": {"input":)" << text_of(scenario.input, -1) << R"(,"overrides":)"
      << text_of(scenario.overrides, -1) << R"(,"settings":{)";
  const char* separator = "";
  scenario.given_settings.for_each([&](std::string_view key, std::string_view value) {
    out << std::exchange(separator, ",") << text_of(key, -1) << ':' << text_of(value, -1);
  });
  out << "}},\n";
}

}  // namespace

void write_results_json(const formats::Scenario& scenario, const Results& results,
                        std::ostream& out) {
  const Topology& topology = scenario.topology;
  out << "{\n";
  write_member(out, "format", kFormat);
  write_scenario(out, scenario);
  write_member(out, "fabric", fabric_json(topology));
  write_member(out, "run",
               {{"warmup_ns", results.warmup.in_nanoseconds()},
                {"duration_ns", results.duration.in_nanoseconds()},
                {"settled", results.settled},
                {"seed", scenario.run.seed},
                {"hardware", scenario.profile_names()}});
  const SubnetResult& subnet = results.subnet;
  write_member(out, "subnet",
               {{"manager", subnet.manager ? topology[*subnet.manager].name : ""},
                {"routing", subnet.routing},
                {"mads", subnet.mads},
                {"up_after_ns", subnet.up_after.in_nanoseconds()}});
  const Totals& totals = results.totals;
  write_member(out, "totals",
               {{"sent", totals.sent},
                {"copied", totals.copied},
                {"delivered", totals.delivered},
                {"dropped", totals.dropped},
                {"in_flight", totals.in_flight},
                {"data_hops", totals.data_hops},
                {"reordered", totals.reordered},
                {"unclaimed", totals.unclaimed}});
  write_by_name(out, "flows", results.flows,
                [&](const FlowResult& flow) { return flow_json(topology, flow); });
  write_by_name(out, "jobs", results.jobs,
                [&](const JobResult& job) { return job_json(topology, job); });
  write_list(out, "ports", results.ports,
             [&](const PortResult& port) { return port_json(topology, port); });
  write_findings_member(topology, results.findings, out);
  write_member(out, "cost", cost_json(results.cost), "\n}\n");
}

void write_findings_member(const Topology& topology, const std::vector<Finding>& findings,
                           std::ostream& out) {
  write_list(out, "findings", findings,
             [&](const Finding& finding) { return finding_json(topology, finding); });
}

void write_fabric_json(const Topology& topology, std::ostream& out) {
  out << text_of(fabric_json(topology), 2) << '\n';
}

}  // namespace verbena::report
