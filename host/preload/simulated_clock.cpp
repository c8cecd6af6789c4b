#include "verbena/host/preload/simulated_clock.hpp"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <fstream>
#include <string>

#ifdef __x86_64__
#include <x86intrin.h>
#endif

namespace verbena::preload {
namespace {

constexpr std::int64_t kBillion = 1'000'000'000;

// A program that only watches its clock, as perftest does to calibrate, must see it move.
constexpr unsigned kReadingsBeforeHurry = 1024;
constexpr std::int64_t kHurriedStepNs = 100;

struct State {
  bridge::SharedClock shared;
  std::atomic<bool> running = false;
  std::int64_t first_picoseconds = 0;
  std::int64_t first_real_ns = 0;
  std::int64_t first_monotonic_ns = 0;
  std::uint64_t first_stamp = 0;
  double stamps_per_ns = 1;

  std::atomic<std::int64_t> own_ns = 0;  // that the program has added by reading and sleeping
  std::atomic<std::int64_t> last_elapsed_ns = 0;
  std::atomic<std::int64_t> last_picoseconds = 0;
  std::atomic<std::int64_t> posted_at = 0;  // when its latest post ends, in picoseconds
  std::atomic<std::int64_t> waited_ns = 0;  // of own_ns, by polling since simulated time last moved
  std::atomic<unsigned> readings = 0;       // since simulated time last moved
  std::atomic<bool> polling = false;
} state;

[[gnu::tls_model("initial-exec")]] thread_local bool keeps_wall_time = false;

std::int64_t own_step_ns() {
  const unsigned readings = ++state.readings;
  if (!state.polling.exchange(false)) {
    return readings > kReadingsBeforeHurry ? kHurriedStepNs : 1;
  }
  state.readings = 0;
  return 0;
}

std::int64_t simulated_picoseconds() {
  return std::max(std::atomic_ref(state.shared.picoseconds).load(), state.posted_at.load());
}

std::int64_t simulated_ns() {
  const std::int64_t picoseconds = simulated_picoseconds();
  if (const std::int64_t before = state.last_picoseconds.exchange(picoseconds);
      before != picoseconds) {
    state.readings = 0;
    // The fabric's time may have passed during the same wait, which must not count twice.
    state.own_ns -=
        std::clamp<std::int64_t>((picoseconds - before) / 1000, 0, state.waited_ns.exchange(0));
  }
  return (picoseconds - state.first_picoseconds) / 1000;
}

std::int64_t elapsed_ns() {
  const std::int64_t simulated = simulated_ns();
  return state.last_elapsed_ns = simulated + (state.own_ns += own_step_ns());
}

// perftest compares the rate that it measures with this one.
double processor_gigahertz() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("cpu MHz")) {
      return std::stod(line.substr(line.find(':') + 1)) / 1000;
    }
  }
  return 1;
}

}  // namespace

// Not through the vDSO, which reads the time stamp counter.
std::int64_t wall_ns(clockid_t clock) {
  timespec time{};
  syscall(SYS_clock_gettime, clock, &time);
  return time.tv_sec * kBillion + time.tv_nsec;
}

bridge::SharedClock& shared_clock() {
  return state.shared;
}

std::uint64_t notice_count() {
  return std::atomic_ref(state.shared.notices).load();
}

void start_simulated_clock() {
  if (state.running) {
    return;
  }
  state.first_picoseconds = state.shared.picoseconds;
  state.first_real_ns = wall_ns(CLOCK_REALTIME);
  state.first_monotonic_ns = wall_ns(CLOCK_MONOTONIC);
  state.stamps_per_ns = processor_gigahertz();
#ifdef __x86_64__
  state.first_stamp = __rdtsc();
#endif
  // The hook of sigaction() puts our handler in front of the program's.
  struct sigaction handler {};
  sigaction(SIGSEGV, nullptr, &handler);
  state.running = true;
  sigaction(SIGSEGV, &handler, nullptr);
  trap_time_stamp_counter(true);
  pthread_atfork(nullptr, nullptr, [] {
    trap_time_stamp_counter(false);
    state.running = false;
    state.own_ns = 0;
  });
}

void keep_wall_time_in_this_thread() {
  keeps_wall_time = true;
}

std::optional<timespec> simulated_time(clockid_t clock) {
  if (!state.running) {
    return std::nullopt;
  }
  const bool is_real = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
  const bool is_monotonic = clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
                            clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME;
  const std::int64_t time = keeps_wall_time || !(is_real || is_monotonic) ? -1
                            : is_real ? state.first_real_ns + elapsed_ns()
                                      : state.first_monotonic_ns + elapsed_ns();
  return time < 0 ? std::nullopt : std::optional(timespec{time / kBillion, time % kBillion});
}

void program_slept(const timespec& length) {
  if (state.running && !keeps_wall_time) {
    const std::int64_t due = state.last_elapsed_ns + length.tv_sec * kBillion + length.tv_nsec;
    state.own_ns += std::max<std::int64_t>(due - simulated_ns() - state.own_ns, 0);
    state.last_elapsed_ns = due;
  }
}

void program_waited(std::int64_t length_ns) {
  simulated_ns();
  state.waited_ns += length_ns;
  state.own_ns += length_ns;
}

void program_posted() {
  state.posted_at = simulated_picoseconds() + state.shared.post_picoseconds;
}

void program_found_no_completion() {
  state.polling.store(true, std::memory_order_relaxed);
}

bool traps_time_stamp_counter() {
  return state.running;
}

void trap_time_stamp_counter(bool trap) {
  if (state.running) {
    prctl(PR_SET_TSC, trap ? PR_TSC_SIGSEGV : PR_TSC_ENABLE);
  }
}

bool emulate_time_stamp_read([[maybe_unused]] void* context) {
#ifdef __x86_64__
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* code = reinterpret_cast<const unsigned char*>(registers[REG_RIP]);
  const bool is_rdtsc = code[0] == 0x0F && code[1] == 0x31;
  const bool is_rdtscp = code[0] == 0x0F && code[1] == 0x01 && code[2] == 0xF9;
  if (is_rdtsc || is_rdtscp) {
    const std::uint64_t stamp =
        state.first_stamp +
        static_cast<std::uint64_t>(static_cast<double>(elapsed_ns()) * state.stamps_per_ns);
    registers[REG_RAX] = static_cast<std::uint32_t>(stamp);
    registers[REG_RDX] = static_cast<greg_t>(stamp >> 32);
    registers[REG_RCX] = is_rdtscp ? 0 : registers[REG_RCX];
    registers[REG_RIP] += is_rdtscp ? 3 : 2;
    return true;
  }
#endif
  return false;
}

}  // namespace verbena::preload
