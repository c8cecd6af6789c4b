#include "verbena/cosim/sweep/plan.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "verbena/cosim/report/wording.hpp"
#include "verbena/cosim/sweep/point_inputs.hpp"
#include "verbena/host/text/input_error.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::sweep {
namespace {

// A comma in quotes or brackets belongs to its value.
std::vector<std::string> split_values(std::string_view list, const Origin& origin) {
  std::vector<std::string> values(1);
  char quote = 0;
  int depth = 0;
  for (const char c : list) {
    if (quote != 0) {
      quote = c == quote ? '\0' : quote;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == ',' && depth == 0) {
      values.emplace_back();
      continue;
    } else {
      depth += (c == '[' || c == '{' ? 1 : 0) - (c == ']' || c == '}' ? 1 : 0);
    }
    values.back() += c;
  }
  if (quote != 0 || depth != 0) {
    throw InputError(origin, "a quote or a bracket is missing");
  }
  return values;
}

Axis read_axis(const std::string& variation) {
  const Origin origin{"--vary " + variation};
  const std::size_t equals = variation.find('=');
  if (equals == std::string::npos) {
    throw InputError(origin, "expected KEY=A,B,..., such as fabric.mtu=1024,2048");
  }
  Axis axis{std::string(text::trim(std::string_view(variation).substr(0, equals)))};
  if (text::lower_case(axis.key) == "run.seed") {
    throw InputError(origin, "--seeds says how many seeds there are, and --set run.seed the first");
  }
  std::set<std::string> seen;
  for (const std::string& typed : split_values(variation.substr(equals + 1), origin)) {
    const std::string& value = axis.values.emplace_back(text::trim(typed));
    if (value.empty() || !seen.insert(value).second) {
      throw InputError(origin, value.empty() ? "a value is empty" : value + " is there twice");
    }
    // As in star:hosts=4,levels=2, which the comma has cut in two.
    if (text::contains(value, "=") && value.find_first_of(":/\"'[{") == std::string::npos &&
        text::contains(axis.values.front(), ":")) {
      throw InputError(origin, "a value with a comma needs quotes: 'KEY=\"A,a\",\"B,b\"'");
    }
  }
  return axis;
}

std::vector<Point> combine(const std::vector<Axis>& axes, const std::vector<std::string>& fixed) {
  std::vector<Point> points{{.overrides = fixed}};
  for (const Axis& axis : axes) {
    std::vector<Point> longer;
    for (const Point& start : points) {
      for (const std::string& value : axis.values) {
        Point& point = longer.emplace_back(start);
        point.values.push_back(value);
        point.overrides.push_back(axis.key + '=' + value);
      }
    }
    points = std::move(longer);
  }
  return points;
}

void examine(Point& point, const Plan& plan, ChecksumCache& checksums) {
  try {
    const PointInputs inputs(plan.input, point.overrides, checksums);
    point.digest = inputs.digest();
    point.scenario_digest = inputs.scenario_digest();
    for (unsigned step = 0; step < plan.seeds; ++step) {
      point.seeds.push_back((inputs.first_seed() + step) & INT64_MAX);
    }
  } catch (const InputError& error) {
    point.error = error.what();
  }
}

}  // namespace

Plan lay_out_plan(const std::string& input, const std::vector<std::string>& overrides,
                  const std::vector<std::string>& variations, unsigned seeds) {
  Plan plan{input, seeds};
  std::size_t runs = seeds;
  for (const std::string& variation : variations) {
    Axis axis = read_axis(variation);
    if (std::ranges::find(plan.axes, axis.key, &Axis::key) != plan.axes.end()) {
      throw InputError({"--vary " + variation}, "that key is varied already");
    }
    if (runs *= axis.values.size(); runs > kMaxRuns) {
      throw InputError({"--vary " + axis.key},
                       "a sweep has at most " + report::counted(kMaxRuns, "run"));
    }
    plan.axes.push_back(std::move(axis));
  }
  plan.points = combine(plan.axes, overrides);
  return plan;
}

Plan with_current_inputs(Plan plan) {
  ChecksumCache checksums;
  for (Point& point : plan.points) {
    examine(point, plan, checksums);
  }
  return plan;
}

void require_valid_point(const Plan& plan) {
  if (std::ranges::none_of(plan.points, &std::string::empty, &Point::error)) {
    throw InputError({"no point is valid"}, plan.points.front().error);
  }
}

}  // namespace verbena::sweep
