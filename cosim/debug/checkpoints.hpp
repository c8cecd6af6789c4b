#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <span>

#include "verbena/cosim/debug/open_files.hpp"
#include "verbena/cosim/debug/shared_memory.hpp"
#include "verbena/rtl_models/cpu/debug_target.hpp"

namespace verbena::debug {

inline constexpr std::size_t kMostCores = 64;  // that are open to GDB

// Copies of the whole simulator at earlier times. Each is a forked process that sleeps, and so
// costs only the pages that have changed since.
//
// One process at a time is active. When the first one hands over, it stays to pass signals on to
// the active one and to exit with its status, as a shell expects.
class Checkpoints {
 public:
  struct Entry {
    std::array<cpu::Position, kMostCores> positions{};  // of each debugged core
    bool follows_change = false;  // no earlier checkpoint leads here, as GDB has changed the state
    std::chrono::microseconds age{};  // the CPU time of the run up to here
    pid_t process = 0;
  };

  // Which process take() has returned in.
  enum class Role : std::uint8_t { kCaller, kScout, kSuccessor };

  Checkpoints() = default;
  ~Checkpoints();
  Checkpoints(const Checkpoints&) = delete;
  Checkpoints& operator=(const Checkpoints&) = delete;

  // Oldest first.
  std::span<const Entry> all() const { return std::span(shared_->entries).first(shared_->count); }
  std::chrono::microseconds cpu_time_since_last() const;
  // Like setjmp: it returns again for each scout() and hand_over() of this checkpoint.
  Role take(Entry entry);
  void clear() { keep_first(0); }

  // Runs a disposable copy of a checkpoint until it calls _exit(). Returns false if that failed, or
  // if `is_interrupted`, which should wait a little, has said so.
  bool scout(std::size_t index, const std::function<bool()>& is_interrupted);
  // Ends this process's part and all later checkpoints, and makes that one active. It returns only
  // if that checkpoint has been killed. The successor's terminal output is lost until it arrives.
  void hand_over(std::size_t index);
  void successor_has_arrived();

 private:
  static constexpr std::size_t kMostEntries = 40;

  struct Shared {
    std::array<Entry, kMostEntries + 1> entries;
    std::size_t count = 0;
    std::size_t woken = 0;  // the entry
    Role woken_as = Role::kScout;
    std::atomic<pid_t> active = 0;
    std::atomic<pid_t> scout = 0;
    std::atomic<int> scout_status = 0;  // as from waitpid; -1 while it runs
  };

  std::chrono::microseconds age() const;
  Role sleep_until_woken();
  void wake(std::size_t index, Role role) const;
  void thin_out();
  void remove(std::size_t index);
  void keep_first(std::size_t count);
  [[noreturn]] void supervise();

  SharedMemory<Shared> shared_;
  pid_t first_process_ = 0;
  // Only the first process has the second end, so that all others notice its death.
  std::array<int, 2> lifeline_{-1, -1};
  std::chrono::microseconds age_at_fork_{};
  std::optional<OpenFiles> muted_;
};

}  // namespace verbena::debug
