#pragma once

#include <cstdint>
#include <ctime>
#include <optional>

#include "verbena/host/bridge/message.hpp"

// `verbena exec --clock sim`. From when a program opens the verbs device, its clocks go on from
// where they were by simulated time. Any signal handler may call these.
namespace verbena::preload {

// The simulator writes it.
bridge::SharedClock& shared_clock();
std::uint64_t notice_count();

void start_simulated_clock();
void keep_wall_time_in_this_thread();

std::int64_t wall_ns(clockid_t clock);
// Nothing if that clock is not simulated.
std::optional<timespec> simulated_time(clockid_t clock);
// Makes the clocks show at least this much more than at their last reading.
void program_slept(const timespec& length);
// It has polled a silent fabric for this long.
void program_waited(std::int64_t length_ns);
void program_posted();
void program_found_no_completion();

// A new program's loader reads the time stamp counter before any handler is there.
void trap_time_stamp_counter(bool trap);
// Whether that fault was a read of the counter, which has now been done.
bool emulate_time_stamp_read(void* context);
bool traps_time_stamp_counter();

}  // namespace verbena::preload
