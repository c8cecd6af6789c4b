#include "verbena/host/preload/dma_server.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

namespace verbena::preload {

using namespace bridge;

Message DmaServer::serve(const Message& request) {
  std::string_view data = request.body;
  const auto range = take_structure<MemoryRange>(data);
  if (range.bytes > kMaxMessageBytes / 2) {
    throw BridgeError("a DMA request is too large");
  }
  if (bounce_ < 0) {
    bounce_ = memfd_create("verbena-dma", MFD_CLOEXEC);
  }
  const bool reads = request.kind == Kind::kDmaRead;
  Message answer{{.kind = Kind::kDmaDone}, std::string(reads ? range.bytes : 0, '\0')};
  void* memory = reinterpret_cast<void*>(range.address);  // NOLINT(performance-no-int-to-ptr)
  const std::size_t size = reads ? range.bytes : data.size();
  const auto whole = static_cast<ssize_t>(size);
  if (pwrite(bounce_, reads ? memory : data.data(), size, 0) != whole ||
      pread(bounce_, reads ? answer.body.data() : memory, size, 0) != whole) {
    return {{.kind = Kind::kDmaDone, .value = EFAULT}};
  }
  return answer;
}

}  // namespace verbena::preload
