#include "verbena/rtl_models/sim/calendar.hpp"

#include <algorithm>
#include <bit>
#include <exception>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::sim {
namespace {

// What this many events touch still fits in the first-level cache.
constexpr std::size_t kPrefetchBatch = 16;
// With fewer ports a fabric stays in the cache, and prefetching only costs time.
constexpr std::uint32_t kPortsWorthPrefetching = 800;

// When any other SystemC process next runs.
Picoseconds others_next_activity() {
  return sc_core::sc_pending_activity() ? time_after(sc_core::sc_time_to_pending_activity())
                                        : kNever;
}

}  // namespace

class Calendar::Process : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Process);

  Process(const sc_core::sc_module_name& name, Calendar& calendar)
      : sc_module(name), calendar_(calendar) {
    SC_METHOD(run);
    sensitive << wake_;
  }

  void wake() { wake_.notify(sc_core::SC_ZERO_TIME); }

  void rethrow() {
    if (error_) {
      std::rethrow_exception(std::exchange(error_, nullptr));
    }
  }

 private:
  void run() {
    try {
      const Picoseconds next = std::min(calendar_.drain(), calendar_.limit_);
      if (next == kNever) {
        if (!sc_core::sc_pending_activity()) {
          sc_core::sc_pause();
        }
      } else if (next <= kernel_time() && calendar_.next_event_time() > calendar_.limit_) {
        sc_core::sc_pause();
      } else {
        wake_.notify(delay_until(std::max(next, kernel_time())));
      }
    } catch (...) {
      // The kernel would wrap it in a report of its own.
      calendar_.draining_ = false;
      error_ = std::current_exception();
      sc_core::sc_pause();
    }
  }

  Calendar& calendar_;
  sc_core::sc_event wake_;
  std::exception_ptr error_;
};

Calendar::Calendar() : process_(std::make_unique<Process>("calendar", *this)) {
  if (sc_core::sc_get_time_resolution() != sc_core::sc_time(1, sc_core::SC_PS)) {
    throw std::logic_error("Verbena needs SystemC's default time resolution of 1 ps");
  }
}

Calendar::~Calendar() = default;

void Calendar::run_until(Picoseconds limit) {
  limit_ = limit;
  process_->wake();
  sc_core::sc_start();
  process_->rethrow();
}

Picoseconds Calendar::time_outside() const {
  return std::max(kCycle * cycle_, kernel_time());
}

void Calendar::add_slowly(std::int64_t cycle, const Action* action, void* object,
                          std::uint64_t argument, InputId input) {
  const Event event{action, object, argument, input};
  cycle = std::max(cycle, (now().count + kCycle.count - 1) / kCycle.count);
  if (cycle - cycle_ < kSlots) {
    append(cycle, input) = event;
  } else {
    far_events_.push({cycle, far_order_++, event});
  }
  if (!draining_) {
    process_->wake();
  }
}

void Calendar::extend(EventList& list, std::size_t slot) {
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

Picoseconds Calendar::next_activity_time() const {
  return std::min(next_event_time(), others_next_activity());
}

Picoseconds Calendar::next_event_time() const {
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

void Calendar::advance_to(std::int64_t cycle) {
  cycle_ = cycle;
  while (!far_events_.empty() && far_events_.top().cycle - cycle_ < kSlots) {
    append(far_events_.top().cycle, far_events_.top().event.input) = far_events_.top().event;
    far_events_.pop();
  }
}

// Both ways are stable, so the frames of one cable keep their sequence.
void Calendar::sort_batch() {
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

inline void Calendar::fire(std::span<const Event> events) const {
  if (events.size() > 2 && inputs_ >= kPortsWorthPrefetching) {
    std::array<const Event*, kPrefetchBatch> wanting;
    std::size_t count = 0;
    for (const Event& event : events) {
      if (const Action::Prefetch first = event.action->prefetch[0]) {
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

// Takes the events off the list and fires them. What their handlers add starts a new list, in the
// chunks that were just read and are still in the cache.
void Calendar::fire_list(EventList& list, bool by_input) {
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
  if (by_input) {
    sort_batch();
  }
  for (std::size_t done = 0; done < batch_.size(); done += kPrefetchBatch) {
    fire(std::span(batch_).subspan(done, std::min(kPrefetchBatch, batch_.size() - done)));
  }
}

void Calendar::fire_current_slot() {
  const auto index = static_cast<std::size_t>(cycle_ & (kSlots - 1));
  Slot& slot = slots_[index];
  if (slot.arrivals.first != nullptr) {
    fire_list(slot.arrivals, true);
  }
  while (slot.own.first != nullptr) {
    fire_list(slot.own, false);
  }
  if (slot.arrivals.first != nullptr) {
    throw std::logic_error("a frame took effect in the cycle in which it was sent");
  }
  occupied_[index / 64] &= ~(std::uint64_t{1} << index % 64);
  if (occupied_[index / 64] == 0) {
    occupied_words_ &= ~(std::uint64_t{1} << index / 64);
  }
}

// Returns the time of the first event that it left.
Picoseconds Calendar::drain() {
  draining_ = true;
  Picoseconds next = next_event_time();
  while (next != kNever && next <= limit_ &&
         (next <= kernel_time() || next < others_next_activity())) {
    advance_to(next.count / kCycle.count);
    fire_current_slot();
    next = next_event_time();
  }
  draining_ = false;
  return next;
}

}  // namespace verbena::sim
