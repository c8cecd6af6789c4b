#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "verbena/firmware/wire/mad.hpp"
#include "verbena/host/sm/mad_port.hpp"
#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

// Sends SMPs a window at a time, and repeats those that go unanswered.
class SmpQueue {
 public:
  static constexpr std::size_t kWindow = 8;
  static constexpr unsigned kRetries = 3;
  static constexpr Picoseconds kTimeout = milliseconds(100);

  // Gets the response, whatever its status, or null if none came.
  using Handler = std::function<void(const wire::Mad* response)>;

  // A piece of work whose requests are made only as the window has room for them.
  struct Stage {
    std::size_t steps = 0;
    std::function<void(std::size_t step)> produce;  // submits that step's requests, if any
    std::function<void()> done;  // once every request is settled; it may run the next stage
  };

  explicit SmpQueue(MadPort& port) : port_(port) {}

  // One stage runs at a time.
  void run(Stage stage);
  // For a stage's `produce` and for handlers. `request` holds the method, attribute, modifier and
  // data; the queue fills in the rest. With `shortcut`, the first attempt goes to that LID.
  void submit(DirectedRoute route, const wire::Mad& request, Handler handler,
              Lid shortcut = kNoLid);
  // The same for a general service, by LID. `request` also holds its class and version.
  void submit_to(Lid lid, const wire::Mad& request, Handler handler);
  // For those: where the default partition is in our own port's table.
  void set_pkey_index(std::uint16_t index) { pkey_index_ = index; }

  void receive(const wire::Mad& mad);
  void wake();
  // The port keeps one alarm, so the queue sets it for its owner too. This replaces the last time.
  void wake_also_at(Picoseconds time);

  // Once a request has run out of retries, later ones on its route fail at once, so that a dead
  // switch costs one wait and not one for each block of its tables. This tries them afresh.
  void forget_silent_routes() { silent_.clear(); }
  void trust_shortcuts() { shortcuts_work_ = true; }
  bool has_silent_routes() const { return !silent_.empty(); }
  // Retries included.
  std::uint64_t sent() const { return sent_; }

 private:
  struct Request {
    DirectedRoute route;
    wire::Mad mad;
    Handler handler;
    std::optional<Lid> lid;  // in place of the route
    Lid shortcut = kNoLid;
    unsigned attempts = 0;
    Picoseconds deadline;
  };

  void advance();
  bool take_step();
  void start(Request request);
  void transmit(Request& request);
  void settle(std::size_t slot, const wire::Mad* response);
  void ask_for_wake();

  MadPort& port_;
  std::uint16_t pkey_index_ = 0;
  std::optional<Stage> stage_;
  std::size_t next_step_ = 0;
  std::deque<Request> backlog_;
  std::vector<Request> outstanding_;
  std::set<DirectedRoute> silent_;
  bool shortcuts_work_ = true;      // none has gone unanswered
  Picoseconds wake_time_ = kNever;  // as asked of the port
  Picoseconds owner_wake_time_ = kNever;
  std::uint32_t last_transaction_ = 0;
  std::uint64_t sent_ = 0;
  bool advancing_ = false;
};

}  // namespace verbena::sm
