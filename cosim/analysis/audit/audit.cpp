#include "verbena/cosim/analysis/audit/audit.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <ostream>

#include "verbena/cosim/analysis/audit/route_faults.hpp"
#include "verbena/cosim/platform/manager_port.hpp"
#include "verbena/cosim/report/results_json.hpp"
#include "verbena/cosim/report/summary.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::audit {

Audit::Audit(const formats::Scenario& scenario) {
  const Topology& topology = scenario.topology;
  const PortRef manager = platform::manager_port(scenario);
  const Tiers tiers(topology, manager);
  const Routes routes = Routes::plan(scenario, tiers, manager);
  const RouteCensus census(tiers, routes);
  routing = routes.engine;
  warnings = routes.warnings;
  if (scenario.manager.kind != formats::Manager::kBuiltin && routing != "file") {
    warnings.emplace_back(
        "these are the built-in manager's routes; to audit another manager's, load the output of "
        "dump_fts with fabric.routes");
  }
  for (const Faults& faults :
       {find_broken_routes(topology, census), find_credit_loop(topology, routes, census),
        find_separate_subnets(tiers, manager), find_thin_uplinks(tiers), find_slow_links(tiers),
        find_crossed_rails(tiers), find_overloaded_links(tiers, census)}) {
    for (const Fault& fault : faults) {
      findings.push_back(fault.finding);
    }
  }
  permutations = rate_permutations(scenario, routes);
}

std::string Audit::summary(const formats::Scenario& scenario) const {
  std::string text = report::summarise(scenario.topology);
  text += fmt::format("Routes   {}\n", routing == "file" ? "as loaded" : routing);
  if (permutations) {
    text += fmt::format(
        "\nOver {} random permutations, on fixed routes:\n"
        "  effective bisection bandwidth   {}\n"
        "  a sender, with back pressure    {:.2f} Gb/s, {} of its link\n",
        permutations->permutations, report::percent(permutations->effective_bisection),
        permutations->mean_gbps, report::percent(permutations->share_of_link));
  }
  return text + (findings.empty() ? "\nNo faults found.\n" : report::summarise(findings));
}

void Audit::write_json(const formats::Scenario& scenario, std::ostream& out) const {
  out << "{\n";
  report::write_findings_member(scenario.topology, findings, out);
  nlohmann::ordered_json rates;
  if (permutations) {
    rates = {{"count", permutations->permutations},
             {"effective_bisection", permutations->effective_bisection},
             {"mean_gbps", permutations->mean_gbps},
             {"share_of_link", permutations->share_of_link}};
  }
  out << fmt::format("  \"routing\": \"{}\",\n  \"permutations\": {}\n}}\n", routing, rates.dump());
}

}  // namespace verbena::audit
