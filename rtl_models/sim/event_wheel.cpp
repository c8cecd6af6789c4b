#include "verbena/rtl_models/sim/event_wheel.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "verbena/firmware/wire/ids.hpp"

namespace verbena::sim {
namespace {

// What this many events touch still fits in the first-level cache.
constexpr std::size_t kPrefetchBatch = 16;
// With fewer ports a fabric stays in the cache, and prefetching only costs time.
constexpr std::uint32_t kPortsWorthPrefetching = 800;

}  // namespace

void EventWheel::add_outside_turn(std::int64_t cycle, const EventAction* action, void* object,
                                  std::uint64_t argument, InputId input) {
  const Event event{action, object, argument, input};
  if (cycle < cycle_) {
    append(cycle_, input) = event;
  } else {
    far_events_.push({cycle, far_order_++, event});
  }
}

void EventWheel::extend(EventList& list, std::size_t slot) {
  Chunk* chunk = free_chunks_;
  if (chunk == nullptr) {
    chunk = chunks_.emplace_back(std::make_unique<Chunk>()).get();
  }
  free_chunks_ = std::exchange(chunk->next, nullptr);
  // A full chunk ends where its events do.
  (list.end == nullptr ? list.first : reinterpret_cast<Chunk*>(list.end)[-1].next) = chunk;
  list.end = chunk->events.data();
  occupied_[slot / 64] |= std::uint64_t{1} << slot % 64;
  occupied_words_ |= std::uint64_t{1} << slot / 64;
}

Picoseconds EventWheel::next_time() const {
  if (occupied_words_ == 0) {
    return far_events_.empty() ? kNever : kCycle * far_events_.top().cycle;
  }
  const auto slot = static_cast<int>(cycle_ & (kSlots - 1));
  if (const std::uint64_t bits = occupied_[slot / 64] >> slot % 64; bits != 0) {
    return kCycle * (cycle_ + std::countr_zero(bits));
  }
  // This word comes last, for its slots that lie a whole turn ahead.
  const int words_ahead = std::countr_zero(std::rotr(occupied_words_, slot / 64 + 1)) + 1;
  const int bit = std::countr_zero(occupied_[(slot / 64 + words_ahead) % 64]);
  return kCycle * (cycle_ + (words_ahead * 64 + bit - slot % 64));
}

void EventWheel::take_in_far_events() {
  while (has_far_event_in_turn()) {
    append(far_events_.top().cycle, far_events_.top().event.input) = far_events_.top().event;
    far_events_.pop();
  }
}

// Both ways are stable, so the frames of one cable keep their sequence.
void EventWheel::sort_batch() {
  constexpr std::size_t kFewArrivals = 24;
  if (batch_.size() <= kFewArrivals) {
    for (auto next = batch_.begin(); next != batch_.end(); ++next) {
      const Event event = *next;
      auto place = next;
      for (; place != batch_.begin() && place[-1].input > event.input; --place) {
        *place = place[-1];
      }
      *place = event;
    }
    return;
  }
  // A radix sort, as a synchronous pattern makes every port of a fabric receive in the same cycle.
  constexpr unsigned kDigitBits = 7;
  sorting_space_.resize(batch_.size());
  for (unsigned shift = 0; inputs_ >> shift != 0; shift += kDigitBits) {
    const auto digit = [shift](const Event& event) {
      return raw(event.input) >> shift & ((1U << kDigitBits) - 1);
    };
    std::array<std::uint32_t, 1U << kDigitBits> places{};
    for (const Event& event : batch_) {
      ++places[digit(event)];
    }
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const Event& event : batch_) {
      sorting_space_[places[digit(event)]++] = event;
    }
    batch_.swap(sorting_space_);
  }
}

inline void EventWheel::fire(std::span<const Event> events) const {
  if (events.size() > 2 && inputs_ >= kPortsWorthPrefetching) {
    std::array<const Event*, kPrefetchBatch> wanting;
    std::size_t count = 0;
    for (const Event& event : events) {
      if (const EventAction::Prefetch first = event.action->prefetch[0]) {
        wanting[count] = &event;
        count += first(event.object, event.argument) ? 1 : 0;
      }
    }
    for (PrefetchStep step = 1; step < kPrefetchSteps; ++step) {
      for (const Event* event : std::span(wanting.data(), std::exchange(count, 0))) {
        wanting[count] = event;
        count += event->action->prefetch[step](event->object, event->argument) ? 1 : 0;
      }
    }
  }
  for (const Event& event : events) {
    event.action->call(event.object, event.argument);
  }
}

// Takes the events off the list. What their handlers add starts a new list, in the chunks that were
// just read and are still in the cache.
inline void EventWheel::take_batch(EventList& list) {
  batch_.clear();
  Chunk* last = list.first;
  for (Chunk* chunk = last; chunk != nullptr; chunk = chunk->next) {
    if (chunk->next != nullptr) {
      prefetch(*chunk->next, *chunk->next);
    }
    batch_.insert(batch_.end(), std::as_const(chunk->events).data(), list.end_in(*chunk));
    last = chunk;
  }
  last->next = std::exchange(free_chunks_, std::exchange(list, {}).first);
}

// In a bring-up or a small fabric, most cycles have only one event.
inline void EventWheel::fire_list(EventList& list, bool by_input) {
  Chunk& chunk = *list.first;
  if (list.end != &chunk.events[1]) {
    return fire_batch(list, by_input);
  }
  list = {};
  chunk.next = std::exchange(free_chunks_, &chunk);
  ++events_fired_;
  const Event& event = chunk.events.front();
  event.action->call(event.object, event.argument);
}

[[gnu::noinline]] void EventWheel::fire_batch(EventList& list, bool by_input) {
  take_batch(list);
  events_fired_ += batch_.size();
  if (by_input) {
    sort_batch();
  }
  for (std::size_t done = 0; done < batch_.size(); done += kPrefetchBatch) {
    fire(std::span(batch_).subspan(done, std::min(kPrefetchBatch, batch_.size() - done)));
  }
}

inline void EventWheel::vacate_slot() {
  const auto index = static_cast<std::size_t>(cycle_ & (kSlots - 1));
  occupied_[index / 64] &= ~(std::uint64_t{1} << index % 64);
  if (occupied_[index / 64] == 0) {
    occupied_words_ &= ~(std::uint64_t{1} << index / 64);
  }
}

void EventWheel::fire_cycle() {
  Slot& slot = slots_[cycle_ & (kSlots - 1)];
  if (slot.arrivals.first != nullptr) {
    fire_list(slot.arrivals, true);
  }
  while (slot.own.first != nullptr) {
    fire_list(slot.own, false);
  }
  if (slot.arrivals.first != nullptr) {
    throw std::logic_error("a frame took effect in the cycle in which it was sent");
  }
  vacate_slot();
}

void EventWheel::move_events_to(EventWheel& other) {
  while (next_time() < kNever) {
    advance_to(next_time());
    Slot& slot = slots_[cycle_ & (kSlots - 1)];
    for (EventList* list : {&slot.arrivals, &slot.own}) {
      if (list->first != nullptr) {
        take_batch(*list);
        for (const Event& event : batch_) {
          other.add(now(), event.action, event.object, event.argument, event.input);
        }
      }
    }
    vacate_slot();
  }
}

}  // namespace verbena::sim
