#include "verbena/firmware/hal/timer.hpp"

namespace verbena::hal {

// The alarm stays as it is, and finds nothing due.
Timer::~Timer() {
  if (is_queued_) {
    queue_.remove(*this);
  }
}

void Timer::start(Picoseconds time, Picoseconds period) {
  period_ = period;
  if (time == due()) {
    return;
  }
  queue_.remove(*this);
  due_ = time;
  if (time != kNever) {
    queue_.insert(*this);
  }
  queue_.update_alarm();
}

bool TimerQueue::run_one(Picoseconds now) {
  Timer* const timer = first_ != nullptr && first_->due_ <= now ? first_ : nullptr;
  if (timer != nullptr) {
    remove(*timer);
    if (const Picoseconds period = timer->period_; period > Picoseconds{}) {
      timer->due_ += period * ((now - timer->due_).count / period.count + 1);
      insert(*timer);
    }
  }
  update_alarm();
  if (timer != nullptr) {
    timer->handler_(timer->context_);
  }
  return timer != nullptr;
}

void TimerQueue::clear() {
  first_ = nullptr;
  alarm_ = kNever;
}

// Timers with the same time expire in the order in which they were started.
void TimerQueue::insert(Timer& timer) {
  Timer** link = &first_;
  while (*link != nullptr && (*link)->due_ <= timer.due_) {
    link = &(*link)->next_;
  }
  timer.next_ = *link;
  timer.is_queued_ = true;
  *link = &timer;
}

void TimerQueue::remove(Timer& timer) {
  timer.is_queued_ = false;
  for (Timer** link = &first_; *link != nullptr; link = &(*link)->next_) {
    if (*link == &timer) {
      *link = timer.next_;
      return;
    }
  }
}

void TimerQueue::update_alarm() {
  if (const Picoseconds next = first_ != nullptr ? first_->due_ : kNever; next != alarm_) {
    alarm_ = next;
    hardware_.set_alarm(next);
  }
}

}  // namespace verbena::hal
