#pragma once

#include <sys/types.h>

#include <array>
#include <string_view>

#include "verbena/host/bridge/message.hpp"

// The DMA helper, `verbena-dma`, serves DMA across the bridge. It is a process of its own because a
// debugger stops all of a program's threads, while a NIC goes on reading and writing its memory.
//
// Its standard input is a socket to the program. On it the helper sends its process id, gets a
// DmaAssignment, and sends one byte once it serves. It exits when that socket closes.
namespace verbena::preload {

struct DmaAssignment {
  pid_t process = 0;
  bridge::MemoryOffer offer;
  std::array<char, 512> client_name{};  // the simulator's, for the program's connection
  std::size_t name_bytes = 0;
};

// Returns once the helper serves, or has found that the kernel keeps it from this process's memory.
// In that case the simulator asks this process itself. `program` is the helper's path from the
// folder of the shared library that holds this code.
void start_dma_helper(const char* program, const bridge::MemoryOffer& offer,
                      std::string_view client_name);

}  // namespace verbena::preload
