#include "verbena/rtl_models/sim/window_runner.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::sim {
namespace {

using Clock = ThreadGovernor::Clock;

// With fewer, handing a window to the workers costs more than they save.
constexpr double kEventsWorthWorkers = 12;
// Longer than most of the pauses in which the kernel's thread reads meters.
constexpr std::chrono::microseconds kLongestSpin{500};

template <class Visitor>
void for_each_in(std::bitset<kMostPartitions> set, Visitor visit) {
  for (std::uint64_t bits = set.to_ullong(); bits != 0; bits &= bits - 1) {
    visit(static_cast<unsigned>(std::countr_zero(bits)));
  }
}

// Makes a partition the running one, and keeps what its events throw.
template <class Work>
void run_as(Partition& partition, Work work) {
  running_partition = &partition;
  try {
    work();
  } catch (...) {
    partition.error = std::current_exception();
    partition.status.needs_attention = true;
  }
  running_partition = nullptr;
  partition.status.next_event = partition.wheel.next_time();
  partition.status.events_fired = partition.wheel.events_fired();
}

}  // namespace

WindowRunner::WindowRunner(const ThreadOptions& options) : options_(options) {
  for (unsigned index = 0; index < options.partitions; ++index) {
    Partition& partition = *partitions_.emplace_back(std::make_unique<Partition>());
    partition.filling = &filling_;
    for (std::vector<DeferredCalls>& half : partition.outboxes) {
      half.resize(options.partitions);
    }
  }
}

PartitionProfile WindowRunner::take_profile() {
  return std::exchange(profile_, {});
}

std::uint64_t WindowRunner::events_fired() const {
  std::uint64_t events = 0;
  for (const std::unique_ptr<Partition>& partition : partitions_) {
    events += partition->status.events_fired;
  }
  return events;
}

// Returns the partitions that have frames to take, events to fire, or outboxes to turn.
WindowRunner::PartitionSet WindowRunner::open_window(Picoseconds start, Picoseconds end) {
  start_ = start;
  end_ = end;
  filling_ ^= 1;
  PartitionSet busy;
  for (unsigned index = 0; index < partitions_.size(); ++index) {
    const Partition::Status& status = partitions_[index]->status;
    busy |= status.frames_for;
    if (status.next_event <= end || status.frames_for.any()) {
      busy[index] = true;
    }
  }
  return busy;
}

void WindowRunner::run(Picoseconds start, Picoseconds end) {
  const PartitionSet busy = open_window(start, end);
  if (options_.profiles) {
    return run_and_profile(busy);
  }
  if (partitions_.size() == 1) {
    return run_partition(0);
  }
  constexpr double kWeight = 1.0 / 16;
  const std::uint64_t events_before = events_fired();
  if (events_in_window_ >= kEventsWorthWorkers && busy.count() > 1 &&
      (!options_.only_if_paying || governor_.wants_workers(Clock::now()))) {
    run_with_workers(busy);
  } else {
    for_each_in(busy, [this](unsigned index) { run_partition(index); });
  }
  events_in_window_ +=
      (static_cast<double>(events_fired() - events_before) - events_in_window_) * kWeight;
}

void WindowRunner::run_with_workers(PartitionSet busy) {
  if (!workers_) {
    workers_.emplace(options_.partitions - 1,
                     options_.partitions <= options_.cores ? kLongestSpin : kLongestSpin * 0,
                     [this](unsigned worker) { run_partition(worker + 1); });
  }
  PartitionSet own = busy & on_kernel_thread_;
  if (own.none()) {
    own.set(std::countr_zero(busy.to_ullong()));
  }
  const PartitionSet others = busy & ~own;
  const std::uint64_t events_before = events_fired();
  for_each_in(others, [this](unsigned index) { workers_->assign(index - 1); });

  const Clock::time_point began = Clock::now();
  ThreadGovernor::Sample sample;
  const auto run_here = [&](unsigned index) {
    const std::uint64_t before = partitions_[index]->status.events_fired;
    run_partition(index);
    sample.own_events += partitions_[index]->status.events_fired - before;
  };
  for_each_in(own, run_here);
  for_each_in(others, [&](unsigned index) {
    if (workers_->take_back(index - 1)) {
      run_here(index);
    }
  });
  sample.own_time = Clock::now() - began;
  for_each_in(others, [this](unsigned index) { workers_->wait_for(index - 1); });

  const Clock::time_point ended = Clock::now();
  sample.wall_time = ended - began;
  sample.events = events_fired() - events_before;
  governor_.add(sample, ended);
}

void WindowRunner::run_and_profile(PartitionSet busy) {
  Clock::duration longest{};
  Clock::time_point last = Clock::now();
  for_each_in(busy, [&](unsigned index) {
    run_partition(index);
    const Clock::time_point now = Clock::now();
    const Clock::duration taken = now - std::exchange(last, now);
    profile_.work += taken;
    longest = std::max(longest, taken);
  });
  profile_.longest += longest;
  ++profile_.windows;
}

void WindowRunner::run_partition(unsigned index) noexcept {
  Partition& partition = *partitions_[index];
  run_as(partition, [&] {
    partition.window_end = end_;
    partition.status.next_frame = kNever;
    partition.status.frames_for.reset();
    partition.wheel.advance_to(std::max(start_, partition.wheel.now()));
    for (const std::unique_ptr<Partition>& sender : partitions_) {
      if (DeferredCalls& frames = sender->outboxes[filling_ ^ 1][index]; !frames.empty()) {
        frames.call_all();
        frames.clear();
      }
    }
    fire_events(partition);
  });
}

// An event may bring the window's end forward.
[[gnu::flatten]] void WindowRunner::fire_events(Partition& partition) const {
  const bool yields_to_kernel = &partition == partitions_.front().get() && nodes_wake_kernel();
  for (Picoseconds next = partition.wheel.next_time();
       next <= partition.window_end && next != kNever && (!yields_to_kernel || may_run_ahead(next));
       next = partition.wheel.next_time()) {
    partition.wheel.advance_to(next);
    partition.status.last_event = next;
    partition.wheel.fire_cycle();
  }
}

void WindowRunner::resume_kernel_partition() {
  Partition& partition = *partitions_.front();
  run_as(partition, [&] { fire_events(partition); });
}

void WindowRunner::deliver_frames() {
  // A window that ends before the start of time fires nothing.
  for_each_in(open_window({}, Picoseconds{-1}), [this](unsigned index) { run_partition(index); });
}

}  // namespace verbena::sim
