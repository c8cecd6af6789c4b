#include <algorithm>
#include <iostream>

#include "verbena/cosim/analysis/audit/audit.hpp"
#include "verbena/cosim/cli/load_input.hpp"

namespace verbena::cli {

ExitStatus run_audit(const AuditArguments& arguments) {
  const formats::Scenario scenario = load_input(arguments, formats::BareTopology::kIdle);
  const audit::Audit audit(scenario);
  std::ranges::for_each(audit.warnings, warn);
  if (arguments.json) {
    audit.write_json(scenario, std::cout);
  } else {
    std::cout << audit.summary(scenario);
  }
  return std::ranges::any_of(audit.findings, &report::Finding::fails_run) ? ExitStatus::kFailure
                                                                          : ExitStatus::kSuccess;
}

}  // namespace verbena::cli
