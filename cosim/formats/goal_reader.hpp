#pragma once

#include <cstddef>

#include "verbena/cosim/formats/schedule_scanner.hpp"
#include "verbena/host/text/warnings.hpp"
#include "verbena/host/workload/goal_schedule.hpp"

namespace verbena::formats {

// Reads LogGOPSim's text format, for a job with this many hosts. The scanner stands after the
// keyword num_ranks. Throws InputError.
traffic::GoalSchedule read_goal(ScheduleScanner& scanner, std::size_t hosts, Warnings& warnings);

}  // namespace verbena::formats
