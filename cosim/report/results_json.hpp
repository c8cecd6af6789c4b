#pragma once

#include <iosfwd>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/report/results.hpp"

namespace verbena::report {

void write_results_json(const formats::Scenario& scenario, const Results& results,
                        std::ostream& out);
// Its "fabric" object alone.
void write_fabric_json(const formats::Topology& topology, std::ostream& out);

}  // namespace verbena::report
