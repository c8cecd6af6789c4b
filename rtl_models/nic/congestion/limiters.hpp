#pragma once

#include <array>
#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <unordered_map>

#include "verbena/firmware/regs/pacing.hpp"
#include "verbena/firmware/wire/congestion.hpp"
#include "verbena/rtl_models/sim/context.hpp"

namespace verbena::chip {

// The sender's side of congestion control: a limiter for each path that firmware is slowing. What
// happens to one while it waits for firmware adds up, so no flood of notices overflows a queue.
class Limiters {
 public:
  using Path = regs::pacing::Path;
  using Release = std::function<void(sim::Packet&)>;
  using State = std::array<std::uint8_t, regs::pacing::State::kPlace.size>;

  // What firmware sees of one.
  struct Context {
    Path path;
    regs::pacing::Event event;
    std::uint32_t receive_mbps = 0;
    regs::pacing::Pace pace;
    State state{};
  };

  Limiters(sim::Calendar& calendar, std::function<void()> work_changed)
      : calendar_(calendar), work_changed_(std::move(work_changed)) {}

  std::size_t size() const { return limiters_.size(); }
  bool has_work() const { return !waiting_.empty(); }
  // The idle time after each packet, in packet times, summed over the limiters.
  double total_gap() const;

  void open(Path path) { find_or_open(path); }
  void notice_arrived(Path path, wire::congestion::Verdict verdict, std::uint32_t receive_mbps,
                      bool becn);
  bool is_open(Path path) const { return limiters_.contains(path.encode()); }
  // False if the packet may go now. Otherwise it goes to `release` in its turn.
  bool hold(Path path, sim::Packet& packet, Picoseconds on_wire, const Release& release);

  std::optional<Context> take();
  void store(const Context& context, std::optional<Picoseconds> alarm);
  void close(Path path);
  void close_all(PortNumber port);

 private:
  static constexpr std::size_t kCapacity = 1024;
  static constexpr std::int64_t kGapUnits = 1024;  // in a packet's time on the wire

  using Key = std::uint32_t;

  struct Held {
    sim::Packet* packet;
    Picoseconds on_wire;
    Release release;
  };

  struct Limiter {
    Context context;
    std::list<Held> held;
    // The last packet's place in the schedule, which lags behind its start in a burst.
    Picoseconds last_due{-kNever.count};
    Picoseconds last_on_wire;
    Picoseconds release_at = kNever;  // of the event that will look at `held`
    Picoseconds alarm = kNever;
    Picoseconds check_at = kNever;  // of the event that will look at the alarm
  };

  Limiter* find(Key key);
  Limiter* find_or_open(Path path);
  void call_firmware(Limiter& limiter);
  static Picoseconds period_of(const Limiter& limiter);
  bool take_turn(Limiter& limiter, Picoseconds on_wire);
  void watch_held(Limiter& limiter);
  void release_due(Key key);
  void watch_alarm(Limiter& limiter);
  void check_alarm(Key key);

  sim::Calendar& calendar_;
  std::function<void()> work_changed_;
  std::unordered_map<Key, Limiter> limiters_;
  std::deque<Key> waiting_;  // those whose event is valid
};

}  // namespace verbena::chip
