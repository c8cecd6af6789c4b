#pragma once

#include <array>
#include <functional>
#include <vector>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/firmware/wire/offload_ids.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::offload {

// The times that differ with the uplink.
struct TcpTiming {
  Picoseconds tick;  // of timestamps and round trips
  Picoseconds delayed_ack;
  Picoseconds least_rto;
  Picoseconds first_rto;
  Picoseconds longest_rto;  // where backing off stops
  Picoseconds time_wait;
};

inline constexpr TcpTiming kFabricTiming{microseconds(10), microseconds(200),  milliseconds(2),
                                         milliseconds(20), milliseconds(1000), milliseconds(100)};
// The least timeout outwaits the 40 ms by which Linux delays an ACK.
inline constexpr TcpTiming kEthernetTiming{milliseconds(1),      milliseconds(10),
                                           milliseconds(50),     milliseconds(1000),
                                           milliseconds(60'000), milliseconds(2000)};

enum class Timer : std::uint8_t {
  kMain,  // retransmission, persist, keepalive, FIN_WAIT_2 or TIME_WAIT, as the TCB has it
  kDelayedAck,
  kCoalesce,
  kPace,
  kQuiet,  // while it runs, a stray ACK gets no answer
  kIdle    // from the last ACK until the congestion window is out of date
};
inline constexpr unsigned kTimers = 6;

// Every connection's timers. A deadline that only moves on costs no further event.
class TimerQueues {
 public:
  using Handler = std::function<void(Tid, Timer)>;

  TimerQueues(sim::Calendar& calendar, Handler expired)
      : calendar_(calendar), expired_(std::move(expired)) {}

  void start(Tid tid, Timer timer, Picoseconds length) {
    if (raw(tid) >= slots_.size()) {
      slots_.resize(raw(tid) + 1U);
    }
    slot({tid, timer}).deadline = sim::edge_before(calendar_.now() + length) + sim::kCycle;
    schedule({tid, timer});
  }
  void stop(Tid tid, Timer timer) {
    if (raw(tid) < slots_.size()) {
      slot({tid, timer}).deadline = kNever;
    }
  }
  void stop_all(Tid tid) {
    for (unsigned timer = 0; timer < kTimers; ++timer) {
      stop(tid, static_cast<Timer>(timer));
    }
  }
  bool is_running(Tid tid, Timer timer) {
    return raw(tid) < slots_.size() && slot({tid, timer}).deadline != kNever;
  }

 private:
  struct Key {
    Tid tid;
    Timer timer;
  };
  struct Slot {
    Picoseconds deadline = kNever;
    Picoseconds event_at = kNever;
  };

  Slot& slot(Key key) { return slots_[raw(key.tid)][raw(key.timer)]; }

  void schedule(Key key) {
    if (Slot& its = slot(key); its.deadline < its.event_at) {
      its.event_at = its.deadline;
      calendar_.at<&TimerQueues::look>(its.deadline, this, key);
    }
  }

  void look(Key key) {
    Slot& its = slot(key);
    if (its.event_at > calendar_.now()) {
      return;  // an earlier event has taken this one's place
    }
    its.event_at = kNever;
    if (its.deadline > calendar_.now()) {
      return schedule(key);
    }
    its.deadline = kNever;
    expired_(key.tid, key.timer);
  }

  sim::Calendar& calendar_;
  Handler expired_;
  std::vector<std::array<Slot, kTimers>> slots_;
};

}  // namespace verbena::offload
