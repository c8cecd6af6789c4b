#pragma once

#include <iosfwd>

#include "verbena/cosim/sweep/summary.hpp"

// A sweep's summary, for a spreadsheet, a browser and a terminal.
namespace verbena::sweep {

void write_csv(const Plan& plan, const std::vector<PointSummary>& summaries, std::ostream& out);
void write_page(const Plan& plan, const std::vector<PointSummary>& summaries, std::ostream& out);
void write_text(const Plan& plan, const std::vector<PointSummary>& summaries, std::ostream& out);

}  // namespace verbena::sweep
