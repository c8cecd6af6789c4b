#pragma once

#include <iosfwd>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/report/results.hpp"

namespace verbena::report {

void write_results_json(const formats::Scenario& scenario, const Results& results,
                        std::ostream& out);
// Its "findings" member alone, with the comma after it.
void write_findings_member(const formats::Topology& topology, const std::vector<Finding>& findings,
                           std::ostream& out);
// Its "fabric" object alone.
void write_fabric_json(const formats::Topology& topology, std::ostream& out);

}  // namespace verbena::report
