#include "verbena/cosim/bridge/clock_holds.hpp"

#include <filesystem>
#include <fstream>
#include <string>

namespace verbena::live {
namespace {

using namespace std::chrono_literals;

// For a program that spins on its memory and never answers.
constexpr auto kLongestHold = 50ms;
// For one that always polls, but may be stuck.
constexpr auto kLongestComputation = 60s;
// Reading /proc is slow, and a program that was just woken may not yet show as running.
constexpr auto kBetweenReviews = 300us;

bool is_running(pid_t process) {
  std::error_code gone;
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/" + std::to_string(process) + "/task", gone)) {
    std::string line;
    std::getline(std::ifstream(task.path() / "stat"), line);
    if (const std::size_t name_end = line.rfind(')');
        name_end != std::string::npos && line.compare(name_end, 3, ") R") == 0) {
      return true;
    }
  }
  return false;
}

}  // namespace

void ClockHolds::hold(Holder holder, std::optional<pid_t> process, bool always_polls) {
  holds_[holder] = {process, Clock::now(), always_polls};
  activity_ = true;
  calendar_.stop();
}

void ClockHolds::release(Holder holder) {
  if (holds_.erase(holder) != 0) {
    last_release_ = Clock::now();
  }
  activity_ = true;
}

bool ClockHolds::review() {
  if (holds_.empty()) {
    return false;
  }
  activity_ = true;
  const Clock::time_point now = Clock::now();
  if (now < next_review_) {
    return false;
  }
  bool look_again = false;
  for (auto entry = holds_.begin(); entry != holds_.end();) {
    auto& [holder, hold] = *entry++;
    const bool asleep =
        hold.process && now - hold.since > kBetweenReviews && !is_running(*hold.process);
    if (now - hold.since > (hold.always_polls ? kLongestComputation : kLongestHold)) {
      expired_.insert(holder);
      release(Holder{holder});
    } else if (std::exchange(hold.seemed_asleep, asleep) && asleep) {
      release(Holder{holder});
    } else {
      look_again = look_again || asleep;
    }
  }
  next_review_ = look_again ? now : Clock::now() + kBetweenReviews;
  return look_again;
}

std::chrono::milliseconds ClockHolds::time_since_hold() const {
  return holding() ? 0ms
                   : std::chrono::floor<std::chrono::milliseconds>(Clock::now() - last_release_);
}

}  // namespace verbena::live
