#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <thread>

#include "verbena/rtl_models/sim/prefetch.hpp"

namespace verbena::sim {

// Threads that each do the same task again and again for one owner thread. A task lasts
// microseconds, so both sides spin for a while before they sleep.
class Workers {
 public:
  // Worker n calls task(n), which must not throw. `spin` is zero if threads outnumber the cores.
  using Task = std::function<void(unsigned worker)>;
  Workers(unsigned count, std::chrono::microseconds spin, Task task);
  ~Workers();

  void assign(unsigned worker);
  // True if the worker had not begun, and now will not. So the owner never waits for a thread that
  // sleeps or has no core.
  bool take_back(unsigned worker);
  void wait_for(unsigned worker) { wait_while(workers_[worker].state, State::kRunning); }

 private:
  enum class State : std::uint32_t { kIdle, kAssigned, kRunning, kDismissed };

  struct alignas(kCacheLineBytes) Worker {
    std::atomic<State> state = State::kIdle;
    std::thread thread;
  };

  void work(unsigned index);
  void wait_while(const std::atomic<State>& state, State value) const;

  std::chrono::microseconds spin_;
  Task task_;
  std::deque<Worker> workers_;
};

}  // namespace verbena::sim
