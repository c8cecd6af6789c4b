#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <queue>
#include <span>
#include <vector>

#include "verbena/firmware/wire/units.hpp"
#include "verbena/rtl_models/sim/event_action.hpp"

namespace verbena::sim {

// The chips' core clock. Events fall on its edges; times on the wire are finer.
inline constexpr Picoseconds kCycle = nanoseconds(1);

constexpr Picoseconds edge_before(Picoseconds time) {
  return {time.count - time.count % kCycle.count};
}

constexpr Picoseconds edge_after(Picoseconds time) {
  return edge_before(time + kCycle - Picoseconds{1});
}

// Numbers the ports of a whole fabric, in the order of node and then port.
enum class InputId : std::uint32_t {};
// In place of an input, for an event that a node adds for itself.
inline constexpr InputId kOwnEvent{UINT32_MAX};

// A timing wheel of events. Within a cycle, arrivals fire first, ordered by input and then as they
// were added. Own events follow, as they were added.
class EventWheel {
 public:
  Picoseconds now() const { return kCycle * cycle_; }
  // kNever if it is empty.
  Picoseconds next_time() const;
  std::uint64_t events_fired() const { return events_fired_; }
  // The number of InputIds that exist.
  void set_inputs(std::uint32_t count) { inputs_ = count; }

  // For the first edge at or after `time`, or for this cycle if that has passed. It takes the event
  // in parts, as a whole Event would go through the stack and stall on its way back.
  void add(Picoseconds time, const EventAction* action, void* object, std::uint64_t argument,
           InputId input) {
    const std::int64_t cycle = (time.count + kCycle.count - 1) / kCycle.count;
    if (static_cast<std::uint64_t>(cycle - cycle_) < kSlots) [[likely]] {
      Event& event = append(cycle, input);
      event.action = action;
      event.object = object;
      event.argument = argument;
      event.input = input;
    } else {
      add_outside_turn(cycle, action, object, argument, input);
    }
  }

  // `time` must be an edge, and no later than next_time().
  void advance_to(Picoseconds time) {
    cycle_ = time.count / kCycle.count;
    if (has_far_event_in_turn()) [[unlikely]] {
      take_in_far_events();
    }
  }
  // Fires the events of now(), and those that they add for it.
  void fire_cycle();
  // In their order. This wheel is of no use afterwards.
  void move_events_to(EventWheel& other);

 private:
  struct Event {
    const EventAction* action;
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

  Event& append(std::int64_t cycle, InputId input) {
    const auto index = static_cast<std::size_t>(cycle & (kSlots - 1));
    EventList& list = input == kOwnEvent ? slots_[index].own : slots_[index].arrivals;
    if (!list.has_room()) {
      extend(list, index);
    }
    return *list.end++;
  }

  bool has_far_event_in_turn() const {
    return !far_events_.empty() && far_events_.top().cycle - cycle_ < kSlots;
  }
  void take_in_far_events();
  void add_outside_turn(std::int64_t cycle, const EventAction* action, void* object,
                        std::uint64_t argument, InputId input);
  void extend(EventList& list, std::size_t slot);
  void sort_batch();
  void fire(std::span<const Event> events) const;
  void take_batch(EventList& list);
  void vacate_slot();
  void fire_list(EventList& list, bool by_input);
  void fire_batch(EventList& list, bool by_input);

  std::int64_t cycle_ = 0;
  std::uint64_t events_fired_ = 0;
  std::uint32_t inputs_ = 0;
  Chunk* free_chunks_ = nullptr;
  std::vector<Event> batch_;  // the events that are being fired
  std::vector<Event> sorting_space_;
  std::array<Slot, kSlots> slots_;
  std::array<std::uint64_t, kSlots / 64> occupied_{};  // a bit for each slot
  std::uint64_t occupied_words_ = 0;                   // and one for each of those 64 words
  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::priority_queue<FarEvent> far_events_;
  std::uint64_t far_order_ = 0;
};

}  // namespace verbena::sim
