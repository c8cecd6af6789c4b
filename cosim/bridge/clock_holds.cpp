#include "verbena/cosim/bridge/clock_holds.hpp"

#include <filesystem>
#include <fstream>
#include <string>

namespace verbena::live {
namespace {

using namespace std::chrono_literals;

// For a program that spins on its memory and never answers.
constexpr auto kLongestHold = 50ms;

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

void ClockHolds::hold(Holder holder, std::optional<pid_t> process) {
  holds_[holder] = {process, Clock::now()};
  activity_ = true;
  calendar_.stop();
}

void ClockHolds::release(Holder holder) {
  holds_.erase(holder);
  activity_ = true;
}

bool ClockHolds::holding() {
  if (holds_.empty()) {
    return false;
  }
  activity_ = true;
  std::erase_if(holds_, [this, now = Clock::now()](const auto& entry) {
    const auto& [process, since] = entry.second;
    if (now - since > kLongestHold) {
      expired_.insert(entry.first);
      return true;
    }
    return process && !is_running(*process);
  });
  return !holds_.empty();
}

}  // namespace verbena::live
