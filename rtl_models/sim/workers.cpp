#include "verbena/rtl_models/sim/workers.hpp"

#include <csignal>
#include <utility>

namespace verbena::sim {
namespace {

void relax_core() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

Workers::Workers(unsigned count, std::chrono::microseconds spin, Task task)
    : spin_(spin), task_(std::move(task)), workers_(count) {
  // Signals for the process must reach the kernel's thread, which has the handlers' state.
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT}) {
    sigdelset(&blocked, fault);
  }
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  for (unsigned index = 0; index < count; ++index) {
    try {
      workers_[index].thread = std::thread(&Workers::work, this, index);
    } catch (const std::system_error&) {
      // The process may have no more threads. The owner takes this worker's tasks back.
    }
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

Workers::~Workers() {
  for (Worker& worker : workers_) {
    worker.state = State::kDismissed;
    worker.state.notify_all();
    if (worker.thread.joinable()) {
      worker.thread.join();
    }
  }
}

void Workers::assign(unsigned worker) {
  workers_[worker].state = State::kAssigned;
  workers_[worker].state.notify_all();
}

bool Workers::take_back(unsigned worker) {
  std::atomic<State>& state = workers_[worker].state;
  State expected = State::kAssigned;
  return state.load(std::memory_order_relaxed) == expected &&
         state.compare_exchange_strong(expected, State::kIdle);
}

void Workers::work(unsigned index) {
  Worker& worker = workers_[index];
  for (;;) {
    wait_while(worker.state, State::kIdle);
    if (State seen = State::kAssigned;
        worker.state.compare_exchange_strong(seen, State::kRunning)) {
      task_(index);
      worker.state = State::kIdle;
      worker.state.notify_all();
    } else if (seen == State::kDismissed) {
      return;
    }
  }
}

void Workers::wait_while(const std::atomic<State>& state, State value) const {
  constexpr int kLooksBetweenClockReads = 64;
  const auto changes_soon = [&] {
    for (int look = 0; look < kLooksBetweenClockReads; ++look) {
      if (state.load(std::memory_order_acquire) != value) {
        return true;
      }
      relax_core();
    }
    return false;
  };
  if (changes_soon()) {
    return;
  }
  const auto end = std::chrono::steady_clock::now() + spin_;
  while (std::chrono::steady_clock::now() < end) {
    if (changes_soon()) {
      return;
    }
  }
  state.wait(value);
}

}  // namespace verbena::sim
