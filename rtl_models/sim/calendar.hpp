#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <queue>
#include <type_traits>
#include <utility>
#include <vector>

#include "verbena/firmware/wire/units.hpp"
#include "verbena/rtl_models/sim/prefetch.hpp"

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

  // Calls (object->*Handler)(argument) on the first edge at or after `time`. Just before, it may
  // call (object->*Prefetcher)(step, argument) for each step.
  template <auto Handler, auto Prefetcher = nullptr, class Object, class... Argument>
  void at(Picoseconds time, Object* object, Argument... argument) {
    static constexpr Action kAction{
        [](void* target, [[maybe_unused]] std::uint64_t bits) {
          (static_cast<Object*>(target)->*Handler)(unpack<Argument>(bits)...);
        },
        prefetchers<Prefetcher, Object, Argument...>(
            std::make_integer_sequence<PrefetchStep, kPrefetchSteps>{})};
    add(time, &kAction, object, pack(argument...));
  }

  // It costs time in a fabric that fits the processor's cache.
  void start_prefetching() { prefetching_ = true; }

  // Starts the SystemC kernel, and pauses it when all that is due up to `limit` has happened or
  // stop() was called. With kNever it pauses when nothing is left to happen.
  void run_until(Picoseconds limit);
  // Ends run_until() after the current cycle.
  void stop() { limit_ = now(); }
  // kNever if there is none.
  Picoseconds next_event_time() const;

 private:
  class Process;

  using Call = void (*)(void* object, std::uint64_t argument);

  struct Action {
    Call handle;
    std::array<Call, kPrefetchSteps> prefetch;
  };

  struct Event {
    const Action* action;
    void* object;
    std::uint64_t argument;
  };

  static constexpr std::size_t kChunkBytes = 512;

  // A slot's events lie in a chain of these, so memory follows the events that are pending.
  struct alignas(kChunkBytes) Chunk {
    Chunk* next = nullptr;
    std::array<Event, (kChunkBytes - sizeof(void*)) / sizeof(Event)> events;
  };
  static_assert(sizeof(void*) + sizeof(Chunk::events) == kChunkBytes);

  // To add an event reads nothing from a chunk, which has seldom stayed in the cache.
  struct Slot {
    Chunk* first = nullptr;
    Event* end = nullptr;  // in the last chunk

    bool has_room() const { return reinterpret_cast<std::uintptr_t>(end) % kChunkBytes != 0; }
    const Event* end_in(const Chunk& chunk) const {
      return chunk.next != nullptr ? chunk.events.data() + chunk.events.size() : end;
    }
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

  static std::uint64_t pack() { return 0; }

  template <class Argument>
  static std::uint64_t pack(Argument argument) {
    constexpr std::size_t kSize = sizeof(argument);  // NOLINT(bugprone-sizeof-expression)
    static_assert(std::is_trivially_copyable_v<Argument> && kSize <= sizeof(std::uint64_t));
    std::uint64_t bits = 0;
    std::memcpy(&bits, &argument, kSize);
    return bits;
  }

  template <class Argument>
  static Argument unpack(std::uint64_t bits) {
    Argument argument;
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    std::memcpy(static_cast<void*>(&argument), &bits, sizeof(argument));
    return argument;
  }

  // A function for each step, so that the compiler keeps only that step's case.
  template <auto Prefetcher, PrefetchStep Step, class Object, class... Argument>
  [[gnu::flatten]] static void prefetch_step([[maybe_unused]] void* object,
                                             [[maybe_unused]] std::uint64_t bits) {
    if constexpr (!std::is_null_pointer_v<decltype(Prefetcher)>) {
      (static_cast<Object*>(object)->*Prefetcher)(Step, unpack<Argument>(bits)...);
    }
  }

  template <auto Prefetcher, class Object, class... Argument, PrefetchStep... Step>
  static constexpr std::array<Call, kPrefetchSteps> prefetchers(
      std::integer_sequence<PrefetchStep, Step...> /*steps*/) {
    return {&prefetch_step<Prefetcher, Step, Object, Argument...>...};
  }

  // In parts, as an Event would go through the stack and stall on its way back.
  void add(Picoseconds time, const Action* action, void* object, std::uint64_t argument) {
    const std::int64_t cycle = (time.count + kCycle.count - 1) / kCycle.count;
    if (draining_ && static_cast<std::uint64_t>(cycle - cycle_) < kSlots) [[likely]] {
      Event& event = append(cycle);
      event.action = action;
      event.object = object;
      event.argument = argument;
    } else {
      add_slowly(cycle, action, object, argument);
    }
  }

  Event& append(std::int64_t cycle) {
    const auto index = static_cast<std::size_t>(cycle & (kSlots - 1));
    if (!slots_[index].has_room()) {
      extend(index);
    }
    return *slots_[index].end++;
  }

  void add_slowly(std::int64_t cycle, const Action* action, void* object, std::uint64_t argument);
  void extend(std::size_t slot);
  void advance_to(std::int64_t cycle);
  void prefetch_events(const Chunk& chunk, const Event* end) const;
  void fire_current_slot();
  Picoseconds drain();
  Picoseconds time_outside() const;

  std::int64_t cycle_ = 0;
  bool draining_ = false;
  bool prefetching_ = false;
  Picoseconds limit_ = kNever;
  Chunk* free_chunks_ = nullptr;
  std::array<Slot, kSlots> slots_;
  std::array<std::uint64_t, kSlots / 64> occupied_{};  // a bit for each slot
  std::uint64_t occupied_words_ = 0;                   // and one for each of those 64 words
  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::priority_queue<FarEvent> far_events_;
  std::uint64_t far_order_ = 0;
  std::unique_ptr<Process> process_;
};

}  // namespace verbena::sim
