#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "verbena/host/sm/configuration.hpp"
#include "verbena/host/sm/groups.hpp"
#include "verbena/host/sm/mad_port.hpp"
#include "verbena/host/sm/sa/subscriptions.hpp"

namespace verbena::sm {

// Turns events into Reports to their subscribers, and repeats those that go unanswered.
class Reporter {
 public:
  static constexpr Picoseconds kTimeout = milliseconds(2'000);
  static constexpr unsigned kRetries = 3;
  static constexpr std::size_t kMaxUnanswered = 4096;  // further Reports are sent only once

  Reporter(MadPort& port, Subscriptions& subscriptions)
      : port_(port), subscriptions_(subscriptions) {}

  void forward_trap(const Configuration& configuration, const wire::Mad& trap);
  void report_groups(const Configuration& configuration, std::span<const GroupEvent> events);
  // Between these two, it finds the ports that have come into service or gone out of it.
  void sweep_starts(const Configuration& before);
  void sweep_ended(const Configuration& after);

  void take_response(const wire::Mad& response);
  void repeat_overdue();
  // When repeat_overdue() next has work.
  Picoseconds deadline() const { return unanswered_.empty() ? kNever : unanswered_.front().due; }

 private:
  struct Report {
    wire::Mad mad{};
    wire::MadAddress to;
    unsigned attempts = 0;
    Picoseconds due;
  };

  void issue(const Configuration& configuration, wire::notice::Trap trap, Gid subject,
             std::span<const PKey> keys);
  void publish(const Configuration& configuration, const Notice& notice,
               std::span<const PKey> keys);
  void transmit(Report report);

  MadPort& port_;
  Subscriptions& subscriptions_;
  // The end ports and their P_Keys as a sweep started, if there were subscribers then.
  std::optional<std::map<Guid, std::vector<PKey>>> ports_before_;
  std::deque<Report> unanswered_;  // in the order of `due`
  std::uint32_t last_transaction_ = 0;
};

}  // namespace verbena::sm
