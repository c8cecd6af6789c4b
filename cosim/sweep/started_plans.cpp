#include "verbena/cosim/sweep/started_plans.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <sstream>

#include "verbena/cosim/report/checksum.hpp"
#include "verbena/cosim/report/output_file.hpp"
#include "verbena/cosim/report/quoting.hpp"
#include "verbena/host/text/input_error.hpp"

namespace verbena::sweep {
namespace {

std::filesystem::path plan_file(const Plan& plan, const SweepFolder& folder) {
  std::string command = plan.input + '\0' + std::to_string(plan.seeds);
  for (const Point& point : plan.points) {
    for (const std::string& setting : point.overrides) {
      command += '\0' + setting;
    }
  }
  return folder.path() / "plans" / (report::checksum(command) + ".json");
}

std::optional<Plan> remembered_plan(Plan plan, const SweepFolder& folder) {
  const std::filesystem::path file = plan_file(plan, folder);
  if (!exists(file)) {
    return std::nullopt;
  }
  try {
    const auto points = nlohmann::ordered_json::parse(std::ifstream(file));
    for (std::size_t index = 0; Point & point : plan.points) {
      const nlohmann::ordered_json& stored = points.at(index++);
      stored.at("point").get_to(point.digest);
      stored.at("seeds").get_to(point.seeds);
      stored.at("error").get_to(point.error);
    }
  } catch (const nlohmann::ordered_json::exception&) {
    throw InputError({file.string()}, "is damaged; the sweep without --gather writes it again");
  }
  return plan;
}

// Release 0.1.0 filed its runs so, and remembered no plans.
Plan filed_by_scenario_alone(Plan plan) {
  for (Point& point : plan.points) {
    point.digest = point.scenario_digest;
  }
  return plan;
}

std::size_t finished_runs(const Plan& plan, const SweepFolder& folder) {
  std::size_t count = 0;
  for (const Point& point : plan.points) {
    count += std::ranges::count_if(point.seeds, [&](std::uint64_t seed) {
      return SweepFolder::has_results(folder.run(point, seed));
    });
  }
  return count;
}

// Whether the plan has points that never ran here, in place of some that the folder's table has.
bool displaces_results(const Plan& plan, const SweepFolder& folder) {
  std::ostringstream table;
  table << std::ifstream(folder.table()).rdbuf();
  const std::string rows = std::move(table).str();
  std::set<std::string> planned;
  bool all_started = true;
  for (const Point& point : plan.points) {
    planned.insert(point.digest);
    all_started = all_started && !point.seeds.empty() && exists(folder.run(point, point.seeds[0]));
  }
  const auto is_displaced = [&](const std::filesystem::directory_entry& run) {
    const std::string name = run.path().filename();
    const std::string digest = name.substr(0, name.find('-'));
    return !planned.contains(digest) && SweepFolder::has_results(run) &&
           rows.find(',' + report::csv_text(digest)) != std::string::npos;
  };
  return !all_started &&
         std::ranges::any_of(std::filesystem::directory_iterator(folder.runs()), is_displaced);
}

}  // namespace

void remember_plan(const Plan& plan, const SweepFolder& folder) {
  nlohmann::ordered_json points;
  for (const Point& point : plan.points) {
    points.push_back({{"point", point.digest}, {"seeds", point.seeds}, {"error", point.error}});
  }
  const std::filesystem::path file = plan_file(plan, folder);
  report::prepare_output_folder(file.parent_path());
  report::write_whole_file(file, [&](std::ostream& out) {
    out << points.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace) << '\n';
  });
}

Plan plan_to_gather(const Plan& current, const SweepFolder& folder) {
  const std::optional<Plan> remembered = remembered_plan(current, folder);
  const Plan earlier = remembered ? *remembered : filed_by_scenario_alone(current);
  const Plan& chosen =
      finished_runs(earlier, folder) > finished_runs(current, folder) ? earlier : current;
  require_valid_point(chosen);
  if (!remembered && displaces_results(chosen, folder)) {
    throw InputError({folder.table().string()},
                     "is left as it is: its results are of other inputs, and no sweep of these has "
                     "been started here");
  }
  return chosen;
}

}  // namespace verbena::sweep
