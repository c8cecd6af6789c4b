#include "verbena/host/bridge/dma.hpp"

#include <cerrno>

namespace verbena::bridge {

Message serve_dma(const Message& request, HostMemory& memory) {
  std::string_view body = request.body;
  const auto range = take_structure<MemoryRange>(body);
  if (range.bytes > kMaxMessageBytes / 2) {
    throw BridgeError("a DMA request is too large");
  }
  const bool reads = request.kind == Kind::kDmaRead;
  Message answer{{.kind = Kind::kDmaDone}, std::string(reads ? range.bytes : 0, '\0')};
  const bool done = reads ? memory.read(range.address, answer.bytes())
                          : memory.write(range.address, request.bytes().subspan(sizeof range),
                                         HostMemory::Purpose::kOther);
  return done ? answer : Message{{.kind = Kind::kDmaDone, .value = EFAULT}};
}

}  // namespace verbena::bridge
