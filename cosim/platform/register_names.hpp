#pragma once

#include <cstdint>
#include <string>

namespace verbena::platform {

// Such as "port[3].link_control" or "mailbox.rx_buffer+0x40". The address itself if it has no name.
std::string register_name(std::uint32_t address);

}  // namespace verbena::platform
