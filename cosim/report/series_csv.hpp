#pragma once

#include <iosfwd>

#include "verbena/cosim/report/results.hpp"

namespace verbena::report {

// A row for each flow and bin.
void write_series_csv(const Results& results, std::ostream& out);

}  // namespace verbena::report
