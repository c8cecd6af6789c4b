#pragma once

#include <memory>
#include <vector>

#include "verbena/firmware/wire/host_memory.hpp"
#include "verbena/firmware/wire/verbs_commands.hpp"

// The NIC's ends of the queues in a program's memory. The program may write anything there, so the
// NIC keeps its own index and each ring's shape, and masks the index that it reads.
namespace verbena::chip {

// DMA into one address space. It all fails once the host has taken the space away.
class DmaWindow {
 public:
  using Purpose = HostMemory::Purpose;

  explicit DmaWindow(std::shared_ptr<HostMemory> memory) : memory_(std::move(memory)) {}

  void close() { memory_.reset(); }
  bool read(std::uint64_t address, wire::Bytes data) const {
    return memory_ && memory_->read(address, data);
  }
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose purpose) const {
    return memory_ && memory_->write(address, data, purpose);
  }

 private:
  std::shared_ptr<HostMemory> memory_;
};

struct HostRing {
  std::uint64_t slot_address(std::uint32_t index) const;
  // Leaves `index` alone if the memory has gone.
  void read_index(std::uint32_t offset, std::uint32_t& index) const;
  void write_index(std::uint32_t offset, std::uint32_t index, DmaWindow::Purpose purpose) const;

  std::shared_ptr<DmaWindow> window;
  RingPlace place;
};

// A send or receive queue.
class WorkRing {
 public:
  explicit WorkRing(HostRing ring) : ring_(std::move(ring)) {}

  // Reads how far the program has posted.
  void refresh() { ring_.read_index(RingPlace::kProducerOffset, posted_); }
  // As of the last refresh().
  std::uint32_t waiting() const { return (posted_ - fetched_) & ring_.place.capacity(); }
  // The next slot, until the next call. Empty if none is waiting.
  wire::ConstBytes fetch();
  // Ends the oldest slot that was fetched. The program learns of it by publish().
  void retire() { retired_ = (retired_ + 1) & ring_.place.capacity(); }
  bool all_retired() const { return retired_ == fetched_; }
  void publish() const;
  void discard_all();
  // Makes the slots that were fetched and not retired wait again.
  void rewind() {
    fetched_ = retired_;
    unread_ = {};
  }

 private:
  HostRing ring_;
  std::uint32_t posted_ = 0;
  std::uint32_t fetched_ = 0;
  std::uint32_t retired_ = 0;
  std::vector<std::uint8_t> burst_;
  wire::ConstBytes unread_;  // of burst_
};

class CompletionQueue {
 public:
  enum class Result : std::uint8_t { kQuiet, kNotify, kOverrun, kLost };

  CompletionQueue(ContextNumber number, HostRing ring) : number_(number), ring_(std::move(ring)) {}

  ContextNumber number() const { return number_; }
  void arm(bool solicited_only);
  // After an overrun, every entry is lost.
  Result add(wire::ConstBytes entry, bool solicited, DmaWindow::Purpose purpose);

 private:
  enum class Arming : std::uint8_t { kNone, kSolicited, kAny };

  ContextNumber number_;
  HostRing ring_;
  std::uint32_t written_ = 0;
  std::uint32_t polled_ = 0;  // as last read
  Arming arming_ = Arming::kNone;
  bool overrun_ = false;
};

}  // namespace verbena::chip
