#pragma once

#include <cstddef>

#include "verbena/host/bridge/dma.hpp"

namespace verbena::preload {

// This process's memory, for DMA where the kernel lets no other process reach it.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): it is final
class OwnMemory final : public HostMemory {
 public:
  bool read(std::uint64_t address, wire::Bytes data) override;
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose purpose) override;

 private:
  bool copy(void* to, const void* from, std::size_t size);

  // Bytes pass through this file, so that a bad address is an error and not a crash.
  int bounce_ = -1;
};

}  // namespace verbena::preload
