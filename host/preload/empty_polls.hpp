#pragma once

#include <cstdint>

// What becomes of a program that polls its completion queues and finds nothing. It would keep the
// simulator and other programs from the cores, so it first yields, and then sleeps until the NIC
// has written something. Under the simulated clock it also lets the fabric's time go on.
namespace verbena::preload {

// `notices` is notice_count() from before the poll.
void note_empty_poll(std::uint64_t notices);
// It has found a completion, or has posted work.
void note_progress();
void note_completion_queues(int added);

}  // namespace verbena::preload
