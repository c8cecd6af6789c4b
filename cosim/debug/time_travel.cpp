#include "verbena/cosim/debug/time_travel.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

namespace verbena::debug {
namespace {

using namespace std::chrono_literals;
using cpu::Halt;
using cpu::Position;
using Role = Checkpoints::Role;

// A step back runs again what came since the last checkpoint. More steps usually follow, so a
// journey leaves them closer together as it nears its target.
constexpr auto kBetweenCheckpoints = 200ms;
constexpr auto kBetweenCheckpointsNearTarget = 15ms;
constexpr std::uint64_t kNearTarget = 10'000;  // instructions

bool has_other_threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}) > 1;
}

}  // namespace

std::optional<Halt> TimeTravel::before_instruction(GdbServer& server) {
  if (!why_not_.empty() || server.stub() == nullptr) {
    return std::nullopt;
  }
  if (role_ != Role::kScout && is_checkpoint_due()) {
    take_checkpoint();
  }
  if (!is_replaying() || &server != &servers_[errand_->server]) {
    return std::nullopt;
  }
  if (role_ == Role::kScout) {
    search(server.core());
  } else if (server.core().position() >= errand_->stop->position) {
    arrive();
    return errand_->stop->halt;
  }
  return std::nullopt;
}

bool TimeTravel::is_checkpoint_due() {
  if (has_changed_ || !has_history()) {
    return true;
  }
  if (std::exchange(last_look_, calendar_.now()) == calendar_.now()) {
    return false;
  }
  const bool is_near_target =
      is_replaying() &&
      raw(errand_->stop->position) - raw(servers_[errand_->server].core().position()) < kNearTarget;
  return checkpoints_.cpu_time_since_last() >
         (is_near_target ? kBetweenCheckpointsNearTarget : kBetweenCheckpoints);
}

void TimeTravel::take_checkpoint() {
  if (!has_history() && has_other_threads()) {
    why_not_ = "the simulator has other threads, which a checkpoint would lack";
    return;
  }
  Checkpoints::Entry entry{.follows_change = std::exchange(has_changed_, false)};
  std::ranges::transform(servers_, entry.positions.begin(),
                         [](GdbServer& server) { return server.core().position(); });
  if (const Role role = checkpoints_.take(entry); role != Role::kCaller) {
    role_ = role;
    for (std::size_t i = 0; i < servers_.size(); ++i) {
      servers_[i].restore(errand_->servers[i]);
    }
  } else if (!has_history() && !is_replaying()) {
    why_not_ = "the system refused a process for a checkpoint";
  }
}

// Going back, a watchpoint halts after its instruction, which GDB then steps back over. It goes
// before a breakpoint at the same place.
void TimeTravel::search(cpu::DebugTarget& core) const {
  const Position position = core.position();
  const Position next{raw(position) + 1};
  std::optional<Stop>& last = errand_->stop;
  if (core.is_at_breakpoint() && (!last || last->position != position)) {
    last = {position, {Halt::Reason::kBreakpoint}};
  }
  if (const std::optional<Halt> hit = core.watchpoint_hit()) {
    last = {next, *hit};
  }
  if (next >= errand_->end) {
    _exit(0);
  }
}

void TimeTravel::arrive() {
  role_ = Role::kCaller;
  checkpoints_.successor_has_arrived();
  for (GdbServer& server : servers_) {
    if (server.stub() != nullptr && server.stub()->stepping() && !server.is_holding()) {
      server.core().halt_at_next_instruction();
    }
  }
}

bool TimeTravel::run_is_ending() {
  if (role_ == Role::kScout) {
    _exit(1);
  }
  const bool was_replaying = is_replaying();
  if (was_replaying) {
    arrive();
  }
  return was_replaying;
}

// The last one that has yet to start the instruction at `position`.
std::size_t TimeTravel::checkpoint_for(Position position) const {
  const auto is_not_later = [&](const Checkpoints::Entry& entry) {
    return entry.positions[errand_->server] <= position;
  };
  return std::ranges::count_if(checkpoints_.all(), is_not_later) - 1;
}

// Leaves what it finds in the errand. Returns false if it was interrupted.
bool TimeTravel::find_last_stop(Position end, bool in_last_interval,
                                const std::function<bool()>& is_interrupted) {
  const Position start = checkpoints_.all().front().positions[errand_->server];
  while (end > start) {
    const std::size_t index = checkpoint_for(Position{raw(end) - 1});
    errand_->end = end;
    if (!checkpoints_.scout(index, is_interrupted)) {
      return false;
    }
    if (errand_->stop || in_last_interval) {
      break;
    }
    end = checkpoints_.all()[index].positions[errand_->server];
  }
  return true;
}

Halt TimeTravel::go_back(GdbServer& server, bool by_one_instruction,
                         const std::function<bool()>& is_interrupted) {
  if (!why_not_.empty()) {
    server.stub()->print("This run cannot go backwards: " + why_not_ + ".\n");
  }
  const Position here = server.core().position();
  errand_->server = std::ranges::find(servers_, server.node(), &GdbServer::node) - servers_.begin();
  if (!has_history() || checkpoints_.all().front().positions[errand_->server] >= here) {
    return {Halt::Reason::kStartOfHistory};
  }
  for (std::size_t i = 0; i < servers_.size(); ++i) {
    servers_[i].save(errand_->servers[i]);
  }
  std::optional<Stop>& stop = errand_->stop;
  stop.reset();
  if ((!by_one_instruction || server.stub()->has_watchpoints()) &&
      !find_last_stop(here, by_one_instruction, is_interrupted)) {
    return {Halt::Reason::kRequest};
  }
  if (stop && stop->position == here) {
    return stop->halt;
  }
  if (by_one_instruction) {
    stop = {Position{raw(here) - 1}, {Halt::Reason::kStep}};
  } else if (!stop) {
    stop = {checkpoints_.all().front().positions[errand_->server], {Halt::Reason::kStartOfHistory}};
  }
  checkpoints_.hand_over(checkpoint_for(stop->position));
  forget_history();
  server.stub()->print("The history is lost, as the process of a checkpoint was killed.\n");
  return {Halt::Reason::kStartOfHistory};
}

}  // namespace verbena::debug
