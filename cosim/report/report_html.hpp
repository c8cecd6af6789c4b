#pragma once

#include <iosfwd>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/report/results.hpp"

namespace verbena::report {

void write_report_html(const formats::Scenario& scenario, const Results& results,
                       std::ostream& out);

}  // namespace verbena::report
