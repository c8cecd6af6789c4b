#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <vector>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/host/workload/job_program.hpp"

namespace verbena::test {

// Hosts without a fabric: each sends a byte in a nanosecond, and a message or its ACK takes 100 ns.
// Throws std::logic_error if the program breaks a rule of JobHosts.
class MockJobHosts : public traffic::JobHosts {
 public:
  MockJobHosts(traffic::JobProgram& program, std::uint32_t ranks)
      : program_(program), link_free_(ranks), done_(ranks) {}
  virtual ~MockJobHosts() = default;

  // Until no event is left. Returns when each rank was done, if it was.
  std::vector<std::optional<Picoseconds>> run() {
    program_.start(*this);
    while (!events_.empty()) {
      const auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    return done_;
  }

  Picoseconds now() const override { return now_; }

  void send(traffic::Rank from, traffic::Rank to, std::uint64_t bytes, traffic::MessageTag tag,
            traffic::Token token) override {
    constexpr Picoseconds kLatency = nanoseconds(100);
    check(!done_.at(raw(from)) && raw(to) < done_.size());
    Picoseconds& sent = link_free_[raw(from)];
    sent = std::max(sent, now_) + nanoseconds(static_cast<std::int64_t>(bytes));
    events_.emplace(sent, [=, this] { program_.issued(from, token); });
    events_.emplace(sent + kLatency, [=, this] { program_.received(to, from, bytes, tag); });
    events_.emplace(sent + kLatency * 2, [=, this] { program_.acknowledged(from, token); });
  }

  void set_timer(traffic::Rank rank, Picoseconds time, traffic::Token token) override {
    check(!done_.at(raw(rank)) && time >= std::min(now_, kNever));
    events_.emplace(time, [=, this] { program_.timer_expired(rank, token); });
  }

  void rank_done(traffic::Rank rank) override {
    check(!done_.at(raw(rank)));
    done_[raw(rank)] = now_;
  }

 private:
  static void check(bool holds) {
    if (!holds) {
      throw std::logic_error("the program misuses its hosts");
    }
  }

  traffic::JobProgram& program_;
  Picoseconds now_;
  std::multimap<Picoseconds, std::function<void()>> events_;
  std::vector<Picoseconds> link_free_;
  std::vector<std::optional<Picoseconds>> done_;
};

}  // namespace verbena::test
