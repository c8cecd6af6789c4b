#pragma once

#include <string>

namespace verbena::live {

// Identifies a program's connection, on any of the simulator's sockets.
using ClientId = std::string;

}  // namespace verbena::live
