// verbena-dma. See dma_helper.hpp.

#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>

#include "verbena/host/bridge/channel.hpp"
#include "verbena/host/bridge/process_memory.hpp"
#include "verbena/host/preload/dma_helper.hpp"

namespace {

using namespace verbena::bridge;
using verbena::preload::DmaAssignment;

constexpr int kProgram = STDIN_FILENO;

void serve(const DmaAssignment& assignment, ProcessMemory& memory) {
  Channel channel(find_fabric({}));
  channel.call({{.kind = Kind::kServeDma}, {assignment.client_name.data(), assignment.name_bytes}});
  send(kProgram, "", 1, MSG_NOSIGNAL);
  for (pollfd program{kProgram, POLLIN}; program.revents == 0; channel.wait(&program)) {
    while (const std::optional<Message> request = channel.receive()) {
      if (request->kind == Kind::kDmaRead || request->kind == Kind::kDmaWrite) {
        channel.send(serve_dma(*request, memory));
      } else if (request->kind == Kind::kClose) {
        memory.file_closed(request->file);
      }
    }
  }
}

}  // namespace

int main() try {
  const pid_t self = getpid();
  DmaAssignment assignment;
  if (send(kProgram, &self, sizeof self, MSG_NOSIGNAL) < 0 ||
      recv(kProgram, &assignment, sizeof assignment, 0) != sizeof assignment) {
    std::fputs("verbena-dma is started by programs under `verbena exec`, not by hand\n", stderr);
    return 2;
  }
  ProcessMemory memory(assignment.process);
  if (!memory.reaches(assignment.offer)) {
    return 1;
  }
  serve(assignment, memory);
  return 0;
} catch (const std::exception&) {
  return 1;  // the simulator has gone, which the program reports
}
