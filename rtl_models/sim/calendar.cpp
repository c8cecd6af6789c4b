#include "verbena/rtl_models/sim/calendar.hpp"

#include <algorithm>
#include <bit>
#include <exception>
#include <span>
#include <stdexcept>
#include <utility>

#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::sim {
namespace {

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
                          std::uint64_t argument) {
  const Event event{action, object, argument};
  cycle = std::max(cycle, (now().count + kCycle.count - 1) / kCycle.count);
  if (cycle - cycle_ < kSlots) {
    append(cycle) = event;
  } else {
    far_events_.push({cycle, far_order_++, event});
  }
  if (!draining_) {
    process_->wake();
  }
}

void Calendar::extend(std::size_t slot) {
  Chunk* chunk = free_chunks_;
  if (chunk == nullptr) {
    chunk = chunks_.emplace_back(std::make_unique<Chunk>()).get();
  }
  free_chunks_ = std::exchange(chunk->next, nullptr);
  if (prefetching_ && free_chunks_ != nullptr) {
    prefetch_all(*free_chunks_);
  }
  auto& [first, end] = slots_[slot];
  // A full chunk ends where its events do.
  (end == nullptr ? first : reinterpret_cast<Chunk*>(end)[-1].next) = chunk;
  end = chunk->events.data();
  occupied_[slot / 64] |= std::uint64_t{1} << slot % 64;
  occupied_words_ |= std::uint64_t{1} << slot / 64;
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
    append(far_events_.top().cycle) = far_events_.top().event;
    far_events_.pop();
  }
}

void Calendar::prefetch_events(const Chunk& chunk, const Event* end) const {
  const Chunk* next =
      chunk.next != nullptr ? chunk.next : slots_[(cycle_ + 1) & (kSlots - 1)].first;
  if (next != nullptr) {
    prefetch_all(*next);
  }
  for (PrefetchStep step = 0; step < kPrefetchSteps; ++step) {
    for (const Event& event : std::span(chunk.events.data(), end)) {
      event.action->prefetch[step](event.object, event.argument);
    }
  }
}

// Handlers may add to the slot while it is being walked.
void Calendar::fire_current_slot() {
  const auto index = static_cast<std::size_t>(cycle_ & (kSlots - 1));
  Slot& slot = slots_[index];
  while (Chunk* chunk = slot.first) {
    const Event* event = chunk->events.data();
    if (prefetching_ && slot.end_in(*chunk) - event > 2) {
      prefetch_events(*chunk, slot.end_in(*chunk));
    }
    for (; event != slot.end_in(*chunk); ++event) {
      event->action->handle(event->object, event->argument);
    }
    slot.first = std::exchange(chunk->next, free_chunks_);
    free_chunks_ = chunk;
  }
  slot.end = nullptr;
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
