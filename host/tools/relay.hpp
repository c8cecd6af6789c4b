#pragma once

#include "verbena/host/tools/offload_socket.hpp"

// Copying between a connection and the standard streams. Each call returns at its stream's end.
namespace verbena::cat {

struct Placement {
  std::uint32_t buffer_bytes = 256 * 1024;
  // If not 0, PSH does not end a buffer, but this does.
  std::uint32_t wait_ms = 0;
};

struct Received {
  std::uint64_t bytes = 0;
  std::uint64_t buffers = 0;  // in which the card placed some
  std::uint64_t cancels = 0;
};

std::uint64_t send_input(const OffloadSocket& socket);
Received receive_to_output(const OffloadSocket& socket);
Received place_to_output(const OffloadSocket& socket, const Placement& placement);

}  // namespace verbena::cat
