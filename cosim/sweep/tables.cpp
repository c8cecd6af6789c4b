#include "verbena/cosim/sweep/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ostream>

#include "verbena/cosim/report/html_page.hpp"
#include "verbena/cosim/report/page_assets.hpp"
#include "verbena/cosim/report/quoting.hpp"

namespace verbena::sweep {
namespace {

constexpr std::size_t kGoodput = 0;
constexpr std::size_t kP99 = 3;

std::string unquoted(const std::string& value) {
  const bool quoted = value.size() >= 2 && (value[0] == '"' || value[0] == '\'');
  return quoted ? value.substr(1, value.size() - 2) : value;
}

// Calls `row` for each flow of each point. A point without results has one, without a name.
template <class Row>
void for_each_row(const Plan& plan, const std::vector<PointSummary>& summaries, Row row) {
  const std::vector<FlowSummary> no_flow(1);
  for (std::size_t i = 0; i < plan.points.size(); ++i) {
    std::vector<std::string> values = plan.points[i].values;
    std::ranges::transform(values, values.begin(), unquoted);
    for (const FlowSummary& flow : summaries[i].flows.empty() ? no_flow : summaries[i].flows) {
      row(values, plan.points[i], summaries[i], flow);
    }
  }
}

std::string csv_number(std::optional<double> value) {
  return value ? fmt::format("{:.6f}", *value) : "";
}

std::string with_margin(const Estimate& estimate, int places) {
  return (estimate.mean ? fmt::format("{:.{}f}", *estimate.mean, places) : "-") +
         (estimate.margin ? fmt::format(" +-{:.{}f}", *estimate.margin, places) : "");
}

}  // namespace

void write_csv(const Plan& plan, const std::vector<PointSummary>& summaries, std::ostream& out) {
  for (const Axis& axis : plan.axes) {
    out << report::csv_text(axis.key) << ',';
  }
  out << "flow,runs,failed";
  for (const Metric& metric : kMetrics) {
    out << fmt::format(",{0},{0}_ci95", metric.column);
  }
  out << ",findings,error,point\n";
  for_each_row(plan, summaries, [&](auto& values, auto& point, auto& summary, auto& flow) {
    for (const std::string& value : values) {
      out << report::csv_text(value) << ',';
    }
    out << fmt::format("{},{},{}", report::csv_text(flow.name), summary.runs, summary.failed);
    for (const auto& [mean, margin] : flow.estimates) {
      out << ',' << csv_number(mean) << ',' << csv_number(margin);
    }
    out << fmt::format(",{},{},{}\n", fmt::join(summary.findings, " "),
                       report::csv_text(summary.error), report::csv_text(point.digest));
  });
}

void write_page(const Plan& plan, const std::vector<PointSummary>& summaries, std::ostream& out) {
  nlohmann::ordered_json data{
      {"title", plan.input}, {"seeds", plan.seeds}, {"keys", nlohmann::ordered_json::array()}};
  for (const Axis& axis : plan.axes) {
    data["keys"].push_back(axis.key);
  }
  for_each_row(plan, summaries, [&](auto& values, auto& /*point*/, auto& summary, auto& flow) {
    nlohmann::ordered_json row{{"values", values}, {"flow", flow.name}, {"error", summary.error}};
    for (const std::size_t metric : {kGoodput, kP99}) {
      if (const auto& [mean, margin] = flow.estimates[metric]; mean) {
        row[kMetrics[metric].column] = {*mean, margin.value_or(0)};
      }
    }
    data["rows"].push_back(row);
  });
  report::write_html_page(
      {report::assets::kSweepBody, report::assets::kSweepScript,
       data.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace)},
      out);
}

void write_text(const Plan& plan, const std::vector<PointSummary>& summaries, std::ostream& out) {
  std::vector<std::vector<std::string>> rows(1);
  for (const Axis& axis : plan.axes) {
    rows[0].push_back(axis.key);
  }
  rows[0].insert(rows[0].end(), {"Flow", "Gb/s", "p99 latency, ns", ""});
  for_each_row(plan, summaries, [&](auto& values, auto& /*point*/, auto& summary, auto& flow) {
    std::vector<std::string>& row = rows.emplace_back(values);
    row.insert(row.end(), {flow.name, with_margin(flow.estimates[kGoodput], 2),
                           with_margin(flow.estimates[kP99], 0), summary.error});
  });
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

}  // namespace verbena::sweep
