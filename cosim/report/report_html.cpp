// The data of report.html. The scripts in page/ draw it.

#include "verbena/cosim/report/report_html.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string_view>

#include "verbena/cosim/report/html_page.hpp"
#include "verbena/cosim/report/page_assets.hpp"
#include "verbena/cosim/report/summary.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::report {
namespace {

using PageData = nlohmann::json;

constexpr std::array kQuantiles{0.001, 0.01, 0.02, 0.05, 0.1,  0.15, 0.2,   0.25,  0.3, 0.35,
                                0.4,   0.45, 0.5,  0.55, 0.6,  0.65, 0.7,   0.75,  0.8, 0.85,
                                0.9,   0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999, 1.0};

// A flow for each pair of hosts makes hundreds of thousands of settings.
constexpr std::size_t kMostSettingsShown = 500;

// Digits that no chart can show would only swell the page.
double to_thousandths(double value) {
  return std::round(value * 1e3) / 1e3;
}

PageData port_data(formats::PortRef port) {
  return {raw(port.node), raw(port.port)};
}

PageData nodes_data(const formats::Topology& topology) {
  PageData nodes = PageData::array();
  for (const formats::Node& node : topology.nodes) {
    const char* role = node.aggregation_node ? "inner" : "host";
    nodes.push_back(PageData::array({node.name, node.is_switch() ? "switch" : role}));
  }
  return nodes;
}

// The name and the adapters, in rail order, of each server that has several.
PageData servers_data(const formats::Topology& topology) {
  PageData servers = PageData::array();
  for (const formats::Server& server : topology.servers) {
    if (server.adapters.size() > 1) {
      servers.push_back(PageData::array({server.name, server.adapters}));
    }
  }
  return servers;
}

const char* fault_kind_name(formats::Fault::Kind kind) {
  switch (kind) {
    case formats::Fault::Kind::kLinkDown:
      return "link-down";
    case formats::Fault::Kind::kLinkUp:
      return "link-up";
    case formats::Fault::Kind::kBitErrors:
      return "bit-errors";
    case formats::Fault::Kind::kMadLoss:
      return "mad-loss";
    case formats::Fault::Kind::kReset:
      break;
  }
  return "reset";
}

PageData faults_data(const formats::Scenario& scenario) {
  PageData faults = PageData::array();
  for (const formats::Fault& fault : scenario.faults) {
    faults.push_back({{"kind", fault_kind_name(fault.kind)},
                      {"node", raw(fault.where.node)},
                      {"port", fault.where.port ? PageData(raw(*fault.where.port)) : PageData()},
                      {"rate", fault.rate},
                      {"at", fault.at.in_nanoseconds()},
                      {"every", fault.every.in_nanoseconds()},
                      {"repeat", fault.repeat ? PageData(*fault.repeat) : PageData()}});
  }
  return faults;
}

// Each as its key, its value and where that comes from. Those of --set are never left out. The
// defaults are those that the run's summary does not give.
PageData settings_data(const formats::Scenario& scenario) {
  PageData shown = PageData::array();
  std::size_t left_out = 0;
  std::map<std::string_view, unsigned> defaults{{"fabric.mtu", bytes_of(scenario.fabric.mtu)},
                                                {"fabric.vls", count_of(scenario.fabric.vls)}};
  scenario.given_settings.for_each([&](std::string_view key, std::string_view value) {
    const bool is_override = std::ranges::any_of(scenario.overrides, [&](std::string_view given) {
      return text::trim(given.substr(0, given.find('='))) == key;
    });
    defaults.erase(key);
    if (is_override || shown.size() < kMostSettingsShown) {
      shown.push_back(PageData::array({key, value, is_override ? "--set" : "the input"}));
    } else {
      ++left_out;
    }
  });
  for (const auto& [key, value] : defaults) {
    shown.push_back(PageData::array({key, std::to_string(value), "default"}));
  }
  return {{"shown", shown}, {"leftOut", left_out}};
}

// A run that ended before its measured time still shows its cables.
PageData ports_data(const formats::Topology& topology, const Results& results) {
  PageData ports = PageData::array();
  const auto add = [&](const PortResult& port) {
    const formats::PortRef peer = topology[port.port].peer.value();
    ports.push_back({raw(port.port.node), raw(port.port.port), raw(peer.node), raw(peer.port),
                     formats::to_string(port.rate), to_thousandths(port.utilisation),
                     to_thousandths(port.stalled), port.discards});
  };
  std::ranges::for_each(results.ports, add);
  if (results.ports.empty()) {
    for (const formats::PortRef end : topology.links()) {
      add({.port = end, .rate = topology.link_rate(end)});
      add({.port = topology[end].peer.value(), .rate = topology.link_rate(end)});
    }
  }
  return ports;
}

// Descriptions in dumps are not always UTF-8.
std::string json_text(const PageData& data) {
  return data.dump(-1, ' ', false, PageData::error_handler_t::replace);
}

// Each flow is turned into text by itself, as a tree of them all can take hundreds of megabytes.
std::string flows_json(const Results& results) {
  std::string flows;
  for (std::size_t index = 0; const FlowResult& flow : results.flows) {
    PageData data{{"name", flow.name},
                  {"goodput", to_thousandths(flow.goodput_gbps)},
                  {"senders", flow.senders.size()},
                  {"reordered", flow.reordered},
                  {"series", PageData::array()},
                  {"latency", PageData::array()}};
    if (!flow.senders.empty()) {
      const auto [least, most] = std::ranges::minmax(flow.senders, {}, &HostGoodput::gbps);
      data["range"] = {to_thousandths(least.gbps), to_thousandths(most.gbps)};
    }
    if (index < results.series.flows.size()) {
      for (const FlowBin& bin : results.series.flows[index++]) {
        data["series"].push_back(to_thousandths(bin.goodput_gbps));
      }
    }
    if (flow.latency.count() > 0) {
      for (const double share : kQuantiles) {
        const Picoseconds time = share < 1 ? flow.latency.quantile(share) : flow.latency.max();
        data["latency"].push_back(time.in_nanoseconds());
      }
    }
    flows += (flows.empty() ? "" : ",") + json_text(data);
  }
  return '[' + std::move(flows) + ']';
}

// In whole percent, rounded up so that a short message still shows.
PageData percentages(const std::vector<float>& shares) {
  PageData list = PageData::array();
  for (const float share : shares) {
    list.push_back(static_cast<int>(std::ceil(std::min(share, 1.0F) * 100)));
  }
  return list;
}

PageData timeline_data(const JobTimeline& timeline) {
  PageData rows = PageData::array();
  for (const TimelineRow& row : timeline.rows) {
    rows.push_back({{"first", row.first_rank},
                    {"last", row.last_rank},
                    {"done", row.done ? PageData(row.done->in_nanoseconds()) : PageData()},
                    {"sending", percentages(row.sending)},
                    {"computing", percentages(row.computing)}});
  }
  return {{"binWidth", timeline.bin_width.in_nanoseconds()}, {"rows", rows}};
}

PageData critical_path_data(const formats::Topology& topology, const CriticalPath& path) {
  PageData ports = PageData::array();
  for (const PortWait& wait : path.ports) {
    ports.push_back(
        {{"name", topology.port_name(wait.port)}, {"time", wait.time.in_nanoseconds()}});
  }
  return {{"compute", path.compute.in_nanoseconds()},
          {"latency", path.latency.in_nanoseconds()},
          {"transfer", path.transfer.in_nanoseconds()},
          {"waiting", path.waiting.in_nanoseconds()},
          {"ports", ports}};
}

PageData sizes_data(const std::vector<SizeClass>& classes) {
  PageData sizes = PageData::array();
  for (const SizeClass& size : classes) {
    sizes.push_back({{"least", size.least_bytes},
                     {"most", size.most_bytes},
                     {"messages", size.completion.count()},
                     {"p50", size.completion.quantile(0.5).in_nanoseconds()},
                     {"p99", size.completion.quantile(0.99).in_nanoseconds()},
                     {"max", size.completion.max().in_nanoseconds()}});
  }
  return sizes;
}

PageData jobs_data(const formats::Topology& topology, const Results& results) {
  PageData jobs = PageData::array();
  for (const JobResult& job : results.jobs) {
    jobs.push_back({{"name", job.name},
                    {"what", job.what},
                    {"ranks", job.ranks},
                    {"finished", job.finished},
                    {"start", job.start.in_nanoseconds()},
                    {"time", job.time.in_nanoseconds()},
                    {"algbw", to_thousandths(job.algbw_gbps)},
                    {"busbw", to_thousandths(job.busbw_gbps)},
                    {"slowestRank", job.slowest_rank},
                    {"slowestHost", topology[job.slowest_host].name},
                    {"bound", job.bound.time.in_nanoseconds()},
                    {"boundLinks", job.bound.links},
                    {"path", critical_path_data(topology, job.critical_path)},
                    {"timeline", timeline_data(job.timeline)},
                    {"sizes", sizes_data(job.sizes)}});
  }
  return jobs;
}

PageData findings_data(const Results& results) {
  PageData findings = PageData::array();
  for (const Finding& finding : results.findings) {
    PageData ports = PageData::array();
    std::ranges::transform(finding.ports, std::back_inserter(ports), port_data);
    findings.push_back({{"kind", finding.kind},
                        {"text", finding.text},
                        {"fails", finding.fails_run},
                        {"ports", ports},
                        {"flows", finding.flows}});
  }
  return findings;
}

PageData shares_data(const Results& results) {
  PageData ports = PageData::array();
  for (const PortShares& port : results.vl_shares) {
    PageData lanes = PageData::array();
    for (const LaneShare& lane : port.lanes) {
      lanes.push_back({{"vl", raw(lane.vl)},
                       {"high", lane.high_weight},
                       {"low", lane.low_weight},
                       {"measured", to_thousandths(lane.measured)},
                       {"byWeights", to_thousandths(lane.by_weights)}});
    }
    ports.push_back({{"port", port_data(port.port)},
                     {"highLimit", port.high_limit},
                     {"alike", port.ports_alike},
                     {"lanes", lanes}});
  }
  return ports;
}

}  // namespace

void write_report_html(const formats::Scenario& scenario, const Results& results,
                       std::ostream& out) {
  PageData bin_ends = PageData::array();
  for (const Picoseconds end : results.series.ends) {
    bin_ends.push_back(end.in_nanoseconds());
  }
  PageData data;
  data["title"] = std::filesystem::path(scenario.input).filename().string();
  data["summary"] = summarise_run(scenario, results);
  data["findings"] = findings_data(results);
  data["jobs"] = jobs_data(scenario.topology, results);
  data["nodes"] = nodes_data(scenario.topology);
  data["ports"] = ports_data(scenario.topology, results);
  data["servers"] = servers_data(scenario.topology);
  data["faults"] = faults_data(scenario);
  data["settings"] = settings_data(scenario);
  data["warmup"] = results.warmup.in_nanoseconds();
  data["duration"] = results.duration.in_nanoseconds();
  data["binEnds"] = bin_ends;
  data["quantiles"] = kQuantiles;
  data["shares"] = shares_data(results);
  const std::string json = "{\"flows\":" + flows_json(results) + ',' + json_text(data).substr(1);
  write_html_page({assets::kReportBody, assets::kReportScript, json}, out);
}

}  // namespace verbena::report
