#pragma once

#include "verbena/cosim/sweep/plan.hpp"
#include "verbena/cosim/sweep/sweep_folder.hpp"

// A folder remembers which runs each command line last stood for, since an edit of the scenario or
// a new build gives the same command line other runs.
namespace verbena::sweep {

void remember_plan(const Plan& plan, const SweepFolder& folder);

// The runs that --gather makes a table of. They are all of one state of the inputs: the current
// one, unless more runs have finished of the one that `current`'s command line was last started
// with. Throws InputError if the table would lose the results that it has.
Plan plan_to_gather(const Plan& current, const SweepFolder& folder);

}  // namespace verbena::sweep
