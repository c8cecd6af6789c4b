#pragma once

#include "verbena/cosim/report/results.hpp"
#include "verbena/cosim/workload/job_run.hpp"

namespace verbena::platform {

// job-stalled, for a job that was given up.
report::Finding describe_stall(const formats::Topology& topology, const formats::Job& job,
                               const JobRun& run);

// unfinished, for a job that was still at work when the run ended.
report::Finding describe_unfinished(const report::JobResult& job);

// Meters and findings know a job as the flow that carries it. This takes those flows out of
// `results`, which must have its jobs, and has the findings name the jobs instead.
void separate_jobs_from_flows(const formats::Scenario& scenario, report::Results& results);

}  // namespace verbena::platform
