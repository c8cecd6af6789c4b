#pragma once

#include <array>
#include <memory>
#include <vector>

#include "verbena/firmware/regs/entries.hpp"
#include "verbena/firmware/wire/host_memory.hpp"

namespace verbena::driver {

// The host memory of one message queue: its header and its ring. A page of the ring exists only
// from its first write until its entries have been read, so the idle queues of a large fabric take
// next to no memory. Any other page reads as zeros.
class RingMemory {
 public:
  static constexpr std::uint32_t kHeaderBytes = entries::kBytesOf<entries::QueueHeader>;

  RingMemory() = default;
  explicit RingMemory(std::uint8_t log2_bytes);

  std::uint8_t log2_bytes() const { return log2_bytes_; }
  std::uint32_t bytes() const { return 1U << log2_bytes_; }
  std::uint32_t nic_position() const {
    return entries::load<entries::QueueHeader>(header_).position;
  }

  // By position, and so round the ring's end.
  void read(std::uint32_t position, wire::Bytes data) const;
  void write(std::uint32_t position, wire::ConstBytes data);
  // Frees the pages that lie wholly before `position`.
  void release_before(std::uint32_t position);
  // Where the first page that has not been released starts. Write no further than bytes() past it.
  std::uint32_t released() const { return released_; }

  // By the offset from the queue's address. False outside the header and the ring.
  bool dma_read(std::uint64_t offset, wire::Bytes data) const;
  bool dma_write(std::uint64_t offset, wire::ConstBytes data);

 private:
  std::uint32_t page_bytes() const { return 1U << log2_page_bytes_; }
  std::size_t page_of(std::uint32_t position) const {
    return (position & (bytes() - 1)) >> log2_page_bytes_;
  }
  bool holds(std::uint64_t offset, std::size_t size) const;

  std::array<std::uint8_t, kHeaderBytes> header_{};
  std::vector<std::unique_ptr<std::uint8_t[]>> pages_;  // empty until the first write
  std::uint32_t released_ = 0;
  std::uint8_t log2_bytes_ = 0;
  std::uint8_t log2_page_bytes_ = 0;
};

// The driver's own DMA memory, which holds its message queues.
class QueueMemory final : public HostMemory {
 public:
  // The driver uses event queue 0 alone.
  static constexpr unsigned kQueues = raw(entries::Queue::kEvents) + 1;

  static std::uint64_t address_of(entries::Queue queue) {
    return std::uint64_t{raw(queue) + 1U} << 32;
  }

  RingMemory& ring(entries::Queue queue) { return rings_[raw(queue)]; }

  bool read(std::uint64_t address, wire::Bytes data) override;
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose purpose) override;

 private:
  RingMemory* ring_at(std::uint64_t address);

  std::array<RingMemory, kQueues> rings_;
};

}  // namespace verbena::driver
