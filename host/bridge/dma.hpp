#pragma once

#include <cstdint>
#include <optional>

#include "verbena/firmware/wire/host_memory.hpp"
#include "verbena/firmware/wire/ids.hpp"
#include "verbena/host/bridge/message.hpp"

namespace verbena::bridge {

// The name of a uverbs file's memfd, which holds its queues' rings.
inline constexpr const char* kRingFileName = "verbena-rings";

// DMA reaches a ring through its memfd, so a program needs address space only for the rings that it
// has made. A DMA address with its top bit set, which no pointer has, names a byte of such a file.
struct RingAddress {
  static constexpr std::uint64_t kFlag = std::uint64_t{1} << 63;

  static constexpr std::optional<RingAddress> of(std::uint64_t address) {
    if (address < kFlag) {
      return std::nullopt;
    }
    return RingAddress{static_cast<FileId>((address - kFlag) / kMappableBytes),
                       address % kMappableBytes};
  }
  constexpr std::uint64_t address() const { return kFlag + raw(file) * kMappableBytes + offset; }

  FileId file{};
  std::uint64_t offset = 0;
};

// Carries out a DmaRead or a DmaWrite, and returns its DmaDone. Throws BridgeError.
Message serve_dma(const Message& request, HostMemory& memory);

}  // namespace verbena::bridge
