#include "verbena/cosim/sweep/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <ostream>
#include <span>

#include "verbena/cosim/report/html_page.hpp"
#include "verbena/cosim/report/page_assets.hpp"
#include "verbena/cosim/report/quoting.hpp"
#include "verbena/cosim/sweep/axis_numbers.hpp"

namespace verbena::sweep {
namespace {

struct Column {
  Metric metric;
  const char* name;
};

// Scripts count the columns of sweep.csv, so a new one goes at the end.
constexpr std::array kPacketColumns{
    Column{Metric::kGoodput, "goodput_gbps"},      Column{Metric::kLatencyMean, "latency_mean_ns"},
    Column{Metric::kLatencyP50, "latency_p50_ns"}, Column{Metric::kLatencyP99, "latency_p99_ns"},
    Column{Metric::kLatencyMax, "latency_max_ns"}, Column{Metric::kReordered, "reordered"}};
constexpr std::array kCompletionColumns{Column{Metric::kJobTime, "time_ns"},
                                        Column{Metric::kAlgorithmBandwidth, "algbw_gbps"},
                                        Column{Metric::kBusBandwidth, "busbw_gbps"},
                                        Column{Metric::kMessageMean, "message_latency_mean_ns"},
                                        Column{Metric::kMessageP50, "message_latency_p50_ns"},
                                        Column{Metric::kMessageP99, "message_latency_p99_ns"},
                                        Column{Metric::kMessageMax, "message_latency_max_ns"},
                                        Column{Metric::kFinish, "finish_ns"}};

using TextTable = std::vector<std::vector<std::string>>;  // the headings, then the rows

std::string unquoted(const std::string& value) {
  const bool quoted = value.size() >= 2 && (value[0] == '"' || value[0] == '\'');
  return quoted ? value.substr(1, value.size() - 2) : value;
}

// Calls `row` for each flow and job of each point. A point without results has one, without a name.
template <class Row>
void for_each_row(const Plan& plan, const std::vector<PointSummary>& summaries, Row row) {
  const std::vector<TrafficSummary> nameless(1);
  for (std::size_t i = 0; i < plan.points.size(); ++i) {
    std::vector<std::string> values = plan.points[i].values;
    std::ranges::transform(values, values.begin(), unquoted);
    for (const TrafficSummary& traffic :
         summaries[i].traffic.empty() ? nameless : summaries[i].traffic) {
      row(values, plan.points[i], summaries[i], traffic);
    }
  }
}

std::string csv_number(std::optional<double> value) {
  return value ? fmt::format("{:.6f}", *value) : "";
}

void write_csv_headings(std::span<const Column> columns, std::ostream& out) {
  for (const Column& column : columns) {
    out << fmt::format(",{0},{0}_ci95", column.name);
  }
}

void write_csv_cells(std::span<const Column> columns, const TrafficSummary& traffic,
                     std::ostream& out) {
  for (const Column& column : columns) {
    const auto [mean, margin] = traffic[column.metric];
    out << ',' << csv_number(mean) << ',' << csv_number(margin);
  }
}

void add_figures(std::span<const Column> columns, const TrafficSummary& traffic,
                 nlohmann::ordered_json& row) {
  for (const Column& column : columns) {
    if (const auto [mean, margin] = traffic[column.metric]; mean) {
      row[column.name] = {*mean, margin.value_or(0)};
    }
  }
}

std::string with_margin(const Estimate& estimate, int places, double unit = 1) {
  return (estimate.mean ? fmt::format("{:.{}f}", *estimate.mean / unit, places) : "-") +
         (estimate.margin ? fmt::format(" +-{:.{}f}", *estimate.margin / unit, places) : "");
}

void write_aligned(const TextTable& rows, std::ostream& out) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    std::ranges::transform(row, widths, widths.begin(), [](const auto& cell, std::size_t width) {
      return std::max(cell.size(), width);
    });
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("{:<{}}", row[column], widths[column] + 2);
    }
    out << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  }
}

}  // namespace

void write_csv(const Plan& plan, const std::vector<PointSummary>& summaries, std::ostream& out) {
  for (const Axis& axis : plan.axes) {
    out << report::csv_text(axis.key) << ',';
  }
  out << "flow,runs,failed";
  write_csv_headings(kPacketColumns, out);
  out << ",findings,error,point,job";
  write_csv_headings(kCompletionColumns, out);
  out << '\n';
  for_each_row(plan, summaries, [&](auto& values, auto& point, auto& summary, auto& traffic) {
    for (const std::string& value : values) {
      out << report::csv_text(value) << ',';
    }
    const std::string name = report::csv_text(traffic.name);
    out << fmt::format("{},{},{}", traffic.is_job ? "" : name, summary.runs, summary.failed);
    write_csv_cells(kPacketColumns, traffic, out);
    out << fmt::format(",{},{},{},{}", fmt::join(summary.findings, " "),
                       report::csv_text(summary.error), report::csv_text(point.digest),
                       traffic.is_job ? name : "");
    write_csv_cells(kCompletionColumns, traffic, out);
    out << '\n';
  });
}

void write_page(const Plan& plan, const std::vector<PointSummary>& summaries, std::ostream& out) {
  nlohmann::ordered_json data{
      {"title", plan.input}, {"seeds", plan.seeds}, {"keys", nlohmann::ordered_json::array()}};
  for (const Axis& axis : plan.axes) {
    std::vector<std::string> values = axis.values;
    std::ranges::transform(values, values.begin(), unquoted);
    data["keys"].push_back(
        {{"name", axis.key}, {"values", values}, {"numbers", axis_numbers(values)}});
  }
  for_each_row(plan, summaries, [&](auto& values, auto& /*point*/, auto& summary, auto& traffic) {
    nlohmann::ordered_json row{{"values", values},
                               {traffic.is_job ? "job" : "flow", traffic.name},
                               {"runs", summary.runs},
                               {"findings", summary.findings},
                               {"error", summary.error}};
    add_figures(kPacketColumns, traffic, row);
    add_figures(kCompletionColumns, traffic, row);
    data["rows"].push_back(row);
  });
  report::write_html_page(
      {report::assets::kSweepBody, report::assets::kSweepScript,
       data.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace)},
      out);
}

void write_text(const Plan& plan, const std::vector<PointSummary>& summaries, std::ostream& out) {
  std::vector<std::string> keys;
  keys.reserve(plan.axes.size());
  for (const Axis& axis : plan.axes) {
    keys.push_back(axis.key);
  }
  TextTable flows{keys};
  TextTable jobs{keys};
  flows[0].insert(flows[0].end(), {"Flow", "Gb/s", "p99 latency, ns", ""});
  jobs[0].insert(jobs[0].end(), {"Job", "Time, us", "algbw, GB/s", "busbw, GB/s", ""});
  const bool has_jobs = std::ranges::any_of(summaries, [](const PointSummary& summary) {
    return std::ranges::any_of(summary.traffic, &TrafficSummary::is_job);
  });
  for_each_row(plan, summaries, [&](auto& values, auto& /*point*/, auto& summary, auto& traffic) {
    if (traffic.is_job || (has_jobs && summary.traffic.empty())) {
      std::vector<std::string>& row = jobs.emplace_back(values);
      row.insert(row.end(), {traffic.name, with_margin(traffic[Metric::kJobTime], 1, 1e3),
                             with_margin(traffic[Metric::kAlgorithmBandwidth], 2, 8),
                             with_margin(traffic[Metric::kBusBandwidth], 2, 8), summary.error});
    } else {
      std::vector<std::string>& row = flows.emplace_back(values);
      row.insert(row.end(), {traffic.name, with_margin(traffic[Metric::kGoodput], 2),
                             with_margin(traffic[Metric::kLatencyP99], 0), summary.error});
    }
  });
  if (flows.size() > 1) {
    write_aligned(flows, out);
    out << (has_jobs ? "\n" : "");
  }
  if (has_jobs) {
    write_aligned(jobs, out);
  }
}

}  // namespace verbena::sweep
