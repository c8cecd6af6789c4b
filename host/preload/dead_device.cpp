#include "verbena/host/preload/dead_device.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <thread>
#include <utility>

#include "verbena/host/preload/signals_blocked.hpp"
#include "verbena/host/preload/simulated_clock.hpp"

namespace verbena::preload {
namespace {

constexpr std::int64_t kGraceNs = 1'000'000'000;
constexpr std::int64_t kBetweenRepeatsNs = 10'000'000;
// A failed wait that comes later than this after the last one is no repeat of it.
constexpr std::int64_t kLongestGapNs = kGraceNs / 2;

std::atomic<std::int64_t> first_failure_ns = 0;
std::atomic<std::int64_t> last_failure_ns = 0;

// Past the simulated clock's hooks.
void sleep_on_the_wall(std::int64_t length_ns) {
  constexpr std::int64_t kNsPerSecond = 1'000'000'000;
  const timespec length{length_ns / kNsPerSecond, length_ns % kNsPerSecond};
  syscall(SYS_nanosleep, &length, nullptr);
}

void end_program() {
  if (static std::atomic<pid_t> ended = 0; ended.exchange(getpid()) != getpid()) {
    dprintf(STDERR_FILENO, "verbena: ending a program that still waits for its device\n");
    kill(getpid(), SIGTERM);
  }
}

}  // namespace

void note_failed_wait() {
  const std::int64_t now = wall_ns(CLOCK_MONOTONIC);
  if (now - last_failure_ns.exchange(now) > kLongestGapNs) {
    first_failure_ns = now;
    return;
  }
  sleep_on_the_wall(kBetweenRepeatsNs);
  if (now - first_failure_ns > kGraceNs) {
    end_program();
  }
}

void note_teardown() {
  last_failure_ns = 0;
}

void end_program_if(std::function<bool()> still_depends) {
  const SignalsBlocked blocked;
  std::thread([still_depends = std::move(still_depends)] {
    sleep_on_the_wall(kGraceNs);
    if (still_depends()) {
      end_program();
    }
  }).detach();
}

}  // namespace verbena::preload
