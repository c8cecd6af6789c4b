#pragma once

#include "verbena/firmware/wire/units.hpp"

namespace verbena::hal {

class TimerQueue;

// A chip's one hardware timer, which all Timers share.
class Alarm {
 public:
  // kNever stops it.
  virtual void set_alarm(Picoseconds time) = 0;

 protected:
  ~Alarm() = default;
};

// Calls a function at a set time, as a handler of its own. Firmware may have any number of them:
//   hal::Timer poll_ = hal::Timer::calling<&MySwitch::poll>(hal().timers(), this);
class Timer {
 public:
  using Handler = void (*)(void* context);

  constexpr Timer(TimerQueue& queue, Handler handler, void* context)
      : queue_(queue), handler_(handler), context_(context) {}
  template <auto Method, class Object>
  static Timer calling(TimerQueue& queue, Object* object) {
    return {queue, [](void* context) { (static_cast<Object*>(context)->*Method)(); }, object};
  }
  ~Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  // Replaces its earlier setting. With a period it expires again that much after each due time,
  // and skips the expiries for which the core was too late.
  void start(Picoseconds time, Picoseconds period = {});
  void stop() { start(kNever); }
  // kNever if it is not running.
  Picoseconds due() const { return is_queued_ ? due_ : kNever; }

 private:
  friend class TimerQueue;

  TimerQueue& queue_;
  Handler handler_;
  void* context_;
  Timer* next_ = nullptr;
  Picoseconds due_;
  Picoseconds period_;
  bool is_queued_ = false;
};

// A chip's running timers, in the order of their times. It keeps the hardware's alarm set to the
// earliest.
class TimerQueue {
 public:
  constexpr explicit TimerQueue(Alarm& hardware) : hardware_(hardware) {}

  // Runs the earliest timer if it is due at `now`, and returns whether it was.
  bool run_one(Picoseconds now);
  // Forgets the timers of firmware that has been reset, without touching them.
  void clear();

 private:
  friend class Timer;

  void insert(Timer& timer);
  void remove(Timer& timer);
  void update_alarm();

  Alarm& hardware_;
  Timer* first_ = nullptr;
  Picoseconds alarm_ = kNever;
};

}  // namespace verbena::hal
