#pragma once

#include <algorithm>
#include <vector>

#include "verbena/rtl_models/nic/host_bus/posted_writes.hpp"

// The NIC's ends of the queues in a program's memory. The program may write anything there, so the
// NIC keeps its own index and each ring's shape, and masks the index that it reads.
namespace verbena::chip {

// DMA into one address space. It all fails once the host has unmapped that.
class DmaWindow {
 public:
  using Purpose = HostMemory::Purpose;

  DmaWindow(PostedWrites& writes, AddressSpace space) : writes_(&writes), space_(space) {}

  bool read(std::uint64_t address, wire::Bytes data) const {
    return writes_->dma().read(space_, address, data);
  }
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose purpose,
             const Landing& landing) const {
    return writes_->write(space_, address, data, purpose, landing);
  }
  // When a write that could land at `time` does, behind those posted before it.
  Picoseconds landing_of(Picoseconds time) const { return std::max(time, writes_->last_landing()); }

 private:
  PostedWrites* writes_;
  AddressSpace space_;
};

struct HostRing {
  std::uint64_t slot_address(std::uint32_t index) const;
  // Leaves `index` alone if the memory has gone.
  void read_index(std::uint32_t offset, std::uint32_t& index) const;
  void write_index(std::uint32_t offset, std::uint32_t index, DmaWindow::Purpose purpose,
                   const Landing& landing = {}) const;
  // Copies `count` slots, from `first` on, to the start of an empty ring, and becomes that ring.
  // False if they do not fit.
  bool move_to(const RingPlace& other, std::uint32_t first, std::uint32_t count);

  DmaWindow window;
  RingPlace place;
};

// A send or receive queue.
class WorkRing {
 public:
  explicit WorkRing(const HostRing& ring) : ring_(ring) {}

  // Reads how far the program has posted. False if it has posted over slots that are in use.
  bool refresh();
  // As of the last refresh().
  std::uint32_t waiting() const { return (posted_ - fetched_) & ring_.place.capacity(); }
  // The next slot, until the next call. Empty if none is waiting.
  wire::ConstBytes fetch();
  // Ends the oldest slot that was fetched. The program learns of it by publish().
  void retire() { retired_ = (retired_ + 1) & ring_.place.capacity(); }
  // The slots that were fetched and not retired.
  std::uint32_t in_progress() const { return (fetched_ - retired_) & ring_.place.capacity(); }
  bool all_retired() const { return retired_ == fetched_; }
  void publish() const;
  void discard_all();
  // For a ring whose fetched slots are all retired. False if the waiting ones do not fit.
  bool move_to(const RingPlace& place);
  std::uint32_t capacity() const { return ring_.place.capacity(); }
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

  CompletionQueue(ContextNumber number, const HostRing& ring, std::uint8_t event_queue)
      : number_(number), ring_(ring), event_queue_(event_queue) {}

  ContextNumber number() const { return number_; }
  std::uint8_t event_queue() const { return event_queue_; }
  // Of its latest entry.
  Picoseconds landing_time() const { return latest_at_; }
  // True if the event is due already, as an entry has landed unannounced since `asked_at`.
  bool arm(bool solicited_only, Picoseconds asked_at);
  // False if the entries that have not been polled do not fit.
  bool move_to(const RingPlace& place);
  std::uint32_t capacity() const { return ring_.place.capacity(); }
  bool has_overrun() const { return overrun_; }
  bool is_armed() const { return arming_ != Arming::kNone; }
  // After an overrun, every entry is lost.
  Result add(wire::ConstBytes entry, bool solicited, DmaWindow::Purpose purpose, Picoseconds now,
             Landing landing);

 private:
  enum class Arming : std::uint8_t { kNone, kSolicited, kAny };

  static constexpr Picoseconds kLongAgo{-kNever.count};

  ContextNumber number_;
  HostRing ring_;
  std::uint8_t event_queue_;
  Picoseconds latest_at_;
  Picoseconds posted_until_ = kLongAgo;  // the landing of the latest entry that was a posted write
  // When the latest entries landed that made no event.
  Picoseconds quiet_at_ = kLongAgo;
  Picoseconds quiet_solicited_at_ = kLongAgo;
  std::uint32_t written_ = 0;
  std::uint32_t polled_ = 0;  // as last read
  Arming arming_ = Arming::kNone;
  bool overrun_ = false;
};

}  // namespace verbena::chip
