#pragma once

#include "verbena/firmware/nic/tcp_engine.hpp"

namespace verbena::firmware {

// Tells the host what the inbox says has happened to a connection.
void report_connection_event(hal::Hal& hal, regs::offload::Inbox inbox);

}  // namespace verbena::firmware
