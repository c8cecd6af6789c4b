#pragma once

#include "verbena/cosim/sweep/plan.hpp"
#include "verbena/cosim/sweep/sweep_folder.hpp"

// Stores in the folder which runs this command line was started with. --gather needs that, because
// after an edit of the scenario or a new build the same command line means other runs.
namespace verbena::sweep {

void remember_plan(const Plan& plan, const SweepFolder& folder);

// Chooses the plan that --gather tabulates: `current`, or the one stored for the same command line
// if more of its runs have finished. The two are never mixed. Throws InputError if the new table
// would lose results that the existing one has.
Plan plan_to_gather(const Plan& current, const SweepFolder& folder);

}  // namespace verbena::sweep
