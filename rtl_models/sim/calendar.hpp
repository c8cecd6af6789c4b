#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <queue>
#include <span>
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

// Numbers the ports of a whole fabric, in the order of node and then port.
enum class InputId : std::uint32_t {};

// The event queue of the chips: a timing wheel that one SystemC process drains. That process uses
// temporal decoupling: it runs ahead of the kernel until the kernel's next pending event.
//
// Within a cycle, frames from other nodes arrive first, ordered by node, port and sequence on the
// cable. Each node's own events follow, in the order in which that node added them. So what a node
// does never depends on when its neighbours were simulated.
//
// No event can be cancelled: its handler must check that it is still wanted.
class Calendar {
 public:
  // What an event does with its object and its argument.
  struct Action {
    using Prefetch = bool (*)(const void* object, std::uint64_t argument);

    void (*call)(void* object, std::uint64_t argument);
    std::array<Prefetch, kPrefetchSteps> prefetch;  // all null, or none
  };

  Calendar();
  ~Calendar();
  Calendar(const Calendar&) = delete;
  Calendar& operator=(const Calendar&) = delete;

  Picoseconds now() const { return draining_ ? kCycle * cycle_ : time_outside(); }

  // A node's own event: calls (object->*Handler)(argument) on the first edge at or after `time`.
  // It may first call Prefetcher(*object, step, argument) for each step: see prefetch.hpp.
  template <auto Handler, auto Prefetcher = nullptr, class Object, class... Argument>
  void at(Picoseconds time, Object* object, Argument... argument) {
    add(time, &kAction<Handler, Prefetcher, Object, Argument...>, object, pack(argument...),
        kOwnEvent);
  }

  // The same for a frame that reaches `input` from another node. `time` must lie after now().
  template <auto Handler, auto Prefetcher = nullptr, class Object, class... Argument>
  void arrival_at(Picoseconds time, InputId input, Object* object, Argument... argument) {
    add(time, &kAction<Handler, Prefetcher, Object, Argument...>, object, pack(argument...), input);
  }

  // The same with an action that was chosen earlier.
  template <class Argument>
  void arrival_at(Picoseconds time, InputId input, const Action& action, void* object,
                  Argument argument) {
    add(time, &action, object, pack(argument), input);
  }
  template <auto Handler, auto Prefetcher, class Object, class... Argument>
  static const Action& action() {
    return kAction<Handler, Prefetcher, Object, Argument...>;
  }

  // Call it for each port as the fabric is built.
  InputId add_input() { return InputId{inputs_++}; }

  // Starts the SystemC kernel, and pauses it when all that is due up to `limit` has happened or
  // stop() was called. With kNever it pauses when nothing is left to happen.
  void run_until(Picoseconds limit);
  // Ends run_until() after the current cycle.
  void stop() { limit_ = now(); }
  // Of the calendar's own events; kNever if there is none.
  Picoseconds next_event_time() const;
  // The same, or earlier if a user's SystemC process is due before that.
  Picoseconds next_activity_time() const;

 private:
  class Process;

  static constexpr InputId kOwnEvent{UINT32_MAX};

  struct Event {
    const Action* action;
    void* object;
    std::uint64_t argument;
    InputId input;
  };

  static constexpr std::size_t kChunkBytes = 512;

  // Events lie in chains of these, so memory follows the events that are pending.
  struct alignas(kChunkBytes) Chunk {
    alignas(sizeof(Event)) Chunk* next = nullptr;
    alignas(sizeof(Event)) std::array<Event, kChunkBytes / sizeof(Event) - 1> events;
  };
  static_assert(sizeof(Chunk) == kChunkBytes);

  // Adding an event reads nothing from a chunk, which has seldom stayed in the cache: the
  // alignment of `end` tells when the last chunk is full.
  struct EventList {
    Chunk* first = nullptr;
    Event* end = nullptr;  // in the last chunk

    bool has_room() const { return reinterpret_cast<std::uintptr_t>(end) % kChunkBytes != 0; }
    const Event* end_in(const Chunk& chunk) const {
      return chunk.next != nullptr ? chunk.events.data() + chunk.events.size() : end;
    }
  };

  // The events of one cycle.
  struct Slot {
    EventList arrivals;
    EventList own;
  };

  // An event that lies more than one turn of the wheel ahead.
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

  template <auto Handler, class Object, class... Argument>
  static void call(void* object, [[maybe_unused]] std::uint64_t bits) {
    (static_cast<Object*>(object)->*Handler)(unpack<Argument>(bits)...);
  }

  template <auto Prefetcher, PrefetchStep Step, class Object, class... Argument>
  [[gnu::flatten]] static bool prefetch_step(const void* object,
                                             [[maybe_unused]] std::uint64_t bits) {
    return Prefetcher(*static_cast<const Object*>(object), Step, unpack<Argument>(bits)...);
  }

  template <auto Prefetcher, class Object, class... Argument, PrefetchStep... Step>
  static constexpr std::array<Action::Prefetch, kPrefetchSteps> prefetch_steps(
      std::integer_sequence<PrefetchStep, Step...> /*steps*/) {
    if constexpr (std::is_null_pointer_v<decltype(Prefetcher)>) {
      return {};
    } else {
      return {&prefetch_step<Prefetcher, Step, Object, Argument...>...};
    }
  }

  template <auto Handler, auto Prefetcher, class Object, class... Argument>
  static constexpr Action kAction{&call<Handler, Object, Argument...>,
                                  prefetch_steps<Prefetcher, Object, Argument...>(
                                      std::make_integer_sequence<PrefetchStep, kPrefetchSteps>{})};

  // Takes the event in parts, as a whole Event would go through the stack and stall on its way
  // back.
  void add(Picoseconds time, const Action* action, void* object, std::uint64_t argument,
           InputId input) {
    const std::int64_t cycle = (time.count + kCycle.count - 1) / kCycle.count;
    if (draining_ && static_cast<std::uint64_t>(cycle - cycle_) < kSlots) [[likely]] {
      Event& event = append(cycle, input);
      event.action = action;
      event.object = object;
      event.argument = argument;
      event.input = input;
    } else {
      add_slowly(cycle, action, object, argument, input);
    }
  }

  Event& append(std::int64_t cycle, InputId input) {
    const auto index = static_cast<std::size_t>(cycle & (kSlots - 1));
    EventList& list = input == kOwnEvent ? slots_[index].own : slots_[index].arrivals;
    if (!list.has_room()) {
      extend(list, index);
    }
    return *list.end++;
  }

  void add_slowly(std::int64_t cycle, const Action* action, void* object, std::uint64_t argument,
                  InputId input);
  void extend(EventList& list, std::size_t slot);
  void advance_to(std::int64_t cycle);
  void sort_batch();
  void fire(std::span<const Event> events) const;
  void fire_list(EventList& list, bool by_input);
  void fire_current_slot();
  Picoseconds drain();
  Picoseconds time_outside() const;

  std::int64_t cycle_ = 0;
  bool draining_ = false;
  std::uint32_t inputs_ = 0;
  Picoseconds limit_ = kNever;
  Chunk* free_chunks_ = nullptr;
  std::vector<Event> batch_;  // the events that are being fired
  std::vector<Event> sorting_space_;
  std::array<Slot, kSlots> slots_;
  std::array<std::uint64_t, kSlots / 64> occupied_{};  // a bit for each slot
  std::uint64_t occupied_words_ = 0;                   // and one for each of those 64 words
  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::priority_queue<FarEvent> far_events_;
  std::uint64_t far_order_ = 0;
  std::unique_ptr<Process> process_;
};

}  // namespace verbena::sim
