#pragma once

#include <bitset>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "verbena/rtl_models/sim/partition.hpp"
#include "verbena/rtl_models/sim/thread_governor.hpp"
#include "verbena/rtl_models/sim/workers.hpp"

namespace verbena::sim {

struct ThreadOptions {
  unsigned partitions = 1;
  unsigned cores = 1;             // that the process may use
  bool only_if_paying = false;    // see ThreadGovernor
  bool nodes_wake_kernel = true;  // their events may notify a user's SystemC process
  bool profiles = false;          // the partitions run in turn, and are timed
};

// What more threads could gain. The rest of the wall time is serial.
struct PartitionProfile {
  std::uint64_t windows = 0;
  std::chrono::nanoseconds work{};     // of all partitions
  std::chrono::nanoseconds longest{};  // the sum of each window's longest partition
};

// Takes all partitions through one window of simulated time, on the workers or in turn.
class WindowRunner {
 public:
  explicit WindowRunner(const ThreadOptions& options);

  std::span<const std::unique_ptr<Partition>> partitions() const { return partitions_; }
  Partition& partition(PartitionId id) const { return *partitions_[static_cast<std::size_t>(id)]; }
  void keep_on_kernel_thread(PartitionId id) {
    on_kernel_thread_[static_cast<std::size_t>(id)] = true;
  }
  bool nodes_wake_kernel() const { return options_.nodes_wake_kernel; }
  // Since the last call.
  PartitionProfile take_profile();

  // Delivers the frames of the last window, and fires the events from `start` to `end`. The
  // kernel's partition stops early when a SystemC process is due.
  void run(Picoseconds start, Picoseconds end);
  // Takes the kernel's partition further after such a stop.
  void resume_kernel_partition();
  // Empties the outboxes.
  void deliver_frames();

 private:
  using PartitionSet = std::bitset<kMostPartitions>;

  PartitionSet open_window(Picoseconds start, Picoseconds end);
  void run_with_workers(PartitionSet busy);
  void run_and_profile(PartitionSet busy);
  void run_partition(unsigned index) noexcept;
  void fire_events(Partition& partition) const;
  std::uint64_t events_fired() const;

  // The workers read these in each window.
  alignas(kCacheLineBytes) std::vector<std::unique_ptr<Partition>> partitions_;
  Picoseconds start_;
  Picoseconds end_;
  unsigned filling_ = 0;

  alignas(kCacheLineBytes) ThreadOptions options_;
  PartitionSet on_kernel_thread_{1};
  double events_in_window_ = 0;  // a moving average
  ThreadGovernor governor_;
  PartitionProfile profile_;
  std::optional<Workers> workers_;  // worker n has partition n + 1
};

}  // namespace verbena::sim
