#pragma once

#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/formats/settings.hpp"

// A scenario's [job.NAME] and [server] tables.
namespace verbena::formats {

// The scenario must have its flows, as each job adds one of its own.
void read_jobs(const Setting* jobs, const NodeNames& names, Scenario& scenario);
void read_servers(const Setting* table, Scenario& scenario);

}  // namespace verbena::formats
