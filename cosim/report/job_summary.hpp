#pragma once

#include <string>
#include <vector>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/cosim/report/job_result.hpp"

namespace verbena::report {

// A table of the jobs, and then why each took its time.
std::string summarise_jobs(const formats::Topology& topology, const std::vector<JobResult>& jobs);

}  // namespace verbena::report
