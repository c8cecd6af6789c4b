// The calls that the simulated clock needs.

#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "verbena/host/preload/hook.hpp"
#include "verbena/host/preload/simulated_clock.hpp"

using namespace verbena::preload;

VERBENA_HOOK(int, clock_gettime, (clockid_t clock, timespec* time)) {
  if (const std::optional<timespec> simulated = simulated_time(clock)) {
    *time = *simulated;
    return 0;
  }
  // The library would read the time stamp counter.
  return traps_time_stamp_counter() ? static_cast<int>(syscall(SYS_clock_gettime, clock, time))
                                    : VERBENA_REAL(clock_gettime)(clock, time);
}

VERBENA_HOOK(int, gettimeofday, (timeval * time, void* zone)) {
  timespec now{};
  if (time == nullptr || !traps_time_stamp_counter()) {
    return VERBENA_REAL(gettimeofday)(time, zone);
  }
  hook_clock_gettime(CLOCK_REALTIME, &now);
  *time = {now.tv_sec, now.tv_nsec / 1000};
  return 0;
}

VERBENA_HOOK(time_t, time, (time_t * also)) {
  const std::optional<timespec> simulated = simulated_time(CLOCK_REALTIME);
  if (simulated && also != nullptr) {
    *also = simulated->tv_sec;
  }
  return simulated ? simulated->tv_sec : VERBENA_REAL(time)(also);
}

VERBENA_HOOK(int, nanosleep, (const timespec* length, timespec* left)) {
  const timespec asked = length != nullptr ? *length : timespec{};
  const int result = VERBENA_REAL(nanosleep)(length, left);
  program_slept(result == 0 ? asked : timespec{});
  return result;
}

VERBENA_HOOK(int, clock_nanosleep,
             (clockid_t clock, int flags, const timespec* end, timespec* left)) {
  constexpr long kBillion = 1'000'000'000;
  const std::optional<timespec> now = end != nullptr ? simulated_time(clock) : std::nullopt;
  if (!now) {
    return VERBENA_REAL(clock_nanosleep)(clock, flags, end, left);
  }
  const timespec start = (flags & TIMER_ABSTIME) != 0 ? *now : timespec{};
  const long length =
      std::max((end->tv_sec - start.tv_sec) * kBillion + end->tv_nsec - start.tv_nsec, 0L);
  const timespec rest{length / kBillion, length % kBillion};
  return hook_nanosleep(&rest, left) == 0 ? 0 : errno;
}

VERBENA_HOOK(int, usleep, (useconds_t length)) {
  const timespec rest{length / 1'000'000, length % 1'000'000 * 1000L};
  return hook_nanosleep(&rest, nullptr);
}

VERBENA_HOOK(unsigned, sleep, (unsigned seconds)) {
  const unsigned left = VERBENA_REAL(sleep)(seconds);
  program_slept({seconds - left, 0});
  return left;
}

namespace {

struct sigaction programs_fault_handler;

void on_fault(int number, siginfo_t* info, void* context) {
  if (info->si_code == SI_KERNEL && emulate_time_stamp_read(context)) {
    return;
  }
  const struct sigaction& theirs = programs_fault_handler;
  if ((theirs.sa_flags & SA_SIGINFO) != 0) {
    theirs.sa_sigaction(number, info, context);
  } else if (theirs.sa_handler != SIG_DFL && theirs.sa_handler != SIG_IGN) {
    theirs.sa_handler(number);
  } else {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

}  // namespace

VERBENA_HOOK(int, sigaction,
             (int number, const struct sigaction* action, struct sigaction* before)) {
  if (number != SIGSEGV || !traps_time_stamp_counter()) {
    return VERBENA_REAL(sigaction)(number, action, before);
  }
  const struct sigaction earlier = programs_fault_handler;
  programs_fault_handler = action != nullptr ? *action : earlier;
  if (before != nullptr) {
    *before = earlier;
  }
  struct sigaction ours {};
  ours.sa_sigaction = on_fault;
  ours.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
  return VERBENA_REAL(sigaction)(number, &ours, nullptr);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define VERBENA_STARTS_PROGRAM(result, name, parameters, arguments) \
  VERBENA_HOOK(result, name, parameters) {                          \
    trap_time_stamp_counter(false);                                 \
    const auto outcome = VERBENA_REAL(name) arguments;              \
    trap_time_stamp_counter(true);                                  \
    return outcome;                                                 \
  }

// clang-format off
VERBENA_STARTS_PROGRAM(int, execve, (void* path, void* words, void* variables), (path, words, variables))
VERBENA_STARTS_PROGRAM(int, execv, (void* path, void* words), (path, words))
VERBENA_STARTS_PROGRAM(int, execvp, (void* path, void* words), (path, words))
VERBENA_STARTS_PROGRAM(int, posix_spawn, (void* a, void* b, void* c, void* d, void* e, void* f), (a, b, c, d, e, f))
VERBENA_STARTS_PROGRAM(int, posix_spawnp, (void* a, void* b, void* c, void* d, void* e, void* f), (a, b, c, d, e, f))
VERBENA_STARTS_PROGRAM(int, system, (void* command), (command))
VERBENA_STARTS_PROGRAM(void*, popen, (void* command, void* mode), (command, mode))
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
