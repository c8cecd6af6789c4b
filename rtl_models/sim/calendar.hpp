#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <queue>
#include <type_traits>
#include <vector>

#include "verbena/firmware/wire/units.hpp"

namespace verbena::sim {

// The chips' core clock. Events fall on its edges; times on the wire are finer.
inline constexpr Picoseconds kCycle = nanoseconds(1);

constexpr Picoseconds edge_before(Picoseconds time) {
  return {time.count - time.count % kCycle.count};
}

// The event queue that all chips share: a timing wheel, drained by one SystemC process that runs
// ahead of the kernel as far as no other process can notice. Events of one cycle happen in the
// order in which they were added. None can be cancelled: a handler checks that it is still wanted.
class Calendar {
 public:
  Calendar();
  ~Calendar();
  Calendar(const Calendar&) = delete;
  Calendar& operator=(const Calendar&) = delete;

  Picoseconds now() const { return draining_ ? kCycle * cycle_ : time_outside(); }

  // Calls (object->*Handler)(argument) on the first edge at or after `time`.
  template <auto Handler, class Object, class Argument>
  void at(Picoseconds time, Object* object, Argument argument) {
    constexpr std::size_t kSize = sizeof(argument);  // NOLINT(bugprone-sizeof-expression)
    static_assert(std::is_trivially_copyable_v<Argument> && kSize <= sizeof(std::uint64_t));
    std::uint64_t packed = 0;
    std::memcpy(&packed, &argument, kSize);
    add(time, {[](void* target, std::uint64_t bits) {
                 Argument value;
                 std::memcpy(static_cast<void*>(&value), &bits, kSize);
                 (static_cast<Object*>(target)->*Handler)(value);
               },
               object, packed});
  }

  template <auto Handler, class Object>
  void at(Picoseconds time, Object* object) {
    add(time, {[](void* target, std::uint64_t) { (static_cast<Object*>(target)->*Handler)(); },
               object, 0});
  }

  // Starts the SystemC kernel, and pauses it when all that is due up to `limit` has happened or
  // stop() was called. With kNever it pauses when nothing is left to happen.
  void run_until(Picoseconds limit);
  // Ends run_until() after the current cycle.
  void stop() { limit_ = now(); }
  // kNever if there is none.
  Picoseconds next_event_time() const;

 private:
  class Process;

  struct Event {
    void (*call)(void*, std::uint64_t);
    void* object;
    std::uint64_t argument;
  };

  // A slot's events lie in a chain of these, so memory follows the events that are pending.
  struct Chunk {
    static constexpr unsigned kCapacity = 10;
    Chunk* next = nullptr;
    unsigned size = 0;
    std::array<Event, kCapacity> events;
  };

  struct Slot {
    Chunk* first = nullptr;
    Chunk* last = nullptr;
  };

  struct FarEvent {
    std::int64_t cycle;
    std::uint64_t order;
    Event event;

    bool operator<(const FarEvent& other) const {
      return cycle != other.cycle ? cycle > other.cycle : order > other.order;
    }
  };

  static constexpr std::int64_t kSlots = 4096;

  void add(Picoseconds time, const Event& event) {
    const std::int64_t cycle = (time.count + kCycle.count - 1) / kCycle.count;
    if (draining_ && static_cast<std::uint64_t>(cycle - cycle_) < kSlots) [[likely]] {
      append(cycle, event);
    } else {
      add_slowly(cycle, event);
    }
  }

  void append(std::int64_t cycle, const Event& event) {
    const auto index = static_cast<std::size_t>(cycle & (kSlots - 1));
    Chunk* chunk = slots_[index].last;
    if (chunk == nullptr || chunk->size == Chunk::kCapacity) {
      chunk = extend(index);
    }
    chunk->events[chunk->size++] = event;
  }

  void add_slowly(std::int64_t cycle, const Event& event);
  Chunk* extend(std::size_t slot);
  void advance_to(std::int64_t cycle);
  void fire_current_slot();
  Picoseconds drain();
  Picoseconds time_outside() const;

  std::int64_t cycle_ = 0;
  bool draining_ = false;
  Picoseconds limit_ = kNever;
  Chunk* free_chunks_ = nullptr;
  std::vector<Slot> slots_;
  std::array<std::uint64_t, kSlots / 64> occupied_{};  // a bit for each slot
  std::uint64_t occupied_words_ = 0;                   // and one for each of those 64 words
  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::priority_queue<FarEvent> far_events_;
  std::uint64_t far_order_ = 0;
  std::unique_ptr<Process> process_;
};

}  // namespace verbena::sim
