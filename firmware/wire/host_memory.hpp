#pragma once

#include <cstdint>

#include "verbena/firmware/wire/field.hpp"

namespace verbena {

// Of the memory that an open uverbs file can be mapped as: offset n is at its base address plus n.
inline constexpr std::uint64_t kMappableBytes = std::uint64_t{1} << 42;

// One process's address space, as DMA reaches it. Each is false if the memory is not there.
class HostMemory {
 public:
  // What a write is for. A program under a simulated clock may be waiting for it.
  enum class Purpose : std::uint8_t {
    kOther,
    kRemoteWrite,        // the end of an RDMA write's or an atomic's data
    kSendCompletion,     // the write that makes such an entry visible
    kReceiveCompletion,  // likewise
    // The next write follows at once, at this one's end. A failure may be reported for that one.
    kContinued
  };

  virtual bool read(std::uint64_t address, wire::Bytes data) = 0;
  virtual bool write(std::uint64_t address, wire::ConstBytes data, Purpose purpose) = 0;

 protected:
  ~HostMemory() = default;
};

}  // namespace verbena
