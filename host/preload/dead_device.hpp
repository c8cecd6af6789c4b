#pragma once

#include <functional>

// A device is dead once the simulator has gone or its NIC was reset, and it never comes back. Calls
// on it fail with EIO, but many programs would still not end: OpenSM and rsocket's threads try
// again at once, and ib_write_lat only watches its memory. Such a program gets SIGTERM.
namespace verbena::preload {

// The program has asked a dead device for a MAD, an event or a completion. Repeats are slowed down,
// and a second of them ends the program.
void note_failed_wait();
// The program is destroying what it had made, so its failed waits so far are forgiven.
void note_teardown();
// Ends the program in a second, if it then still depends on the device.
void end_program_if(std::function<bool()> still_depends);

}  // namespace verbena::preload
