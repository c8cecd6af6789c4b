#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "verbena/rtl_models/sim/window_scheduler.hpp"

namespace verbena::sim {

// Where models add their events. Each node has a calendar, and so has the fabric as a whole.
//
// A node's events run on the thread of its partition, and may touch only that node. Within a cycle,
// frames from other nodes arrive first, ordered by port and sequence on the cable. The node's own
// events follow, in the order in which it added them. So what a node does depends neither on when
// its neighbours were simulated, nor on the thread that simulates them.
//
// The fabric's events run on the kernel's thread while no node runs, and may touch any node. An
// event that a node's event adds is always that node's, whichever calendar it uses.
//
// No event can be cancelled: its handler must check that it is still wanted.
class Calendar {
 public:
  // The fabric's.
  Calendar();
  // A node's. Its events wait until it is placed in a partition.
  Calendar for_node() const { return Calendar(scheduler_); }
  Calendar(const Calendar&) = delete;
  Calendar& operator=(const Calendar&) = delete;

  void place(PartitionId partition, ReporterId reporter);
  PartitionId partition() const { return partition_.value_or(kKernelPartition); }
  std::size_t partition_count() const { return scheduler_->runner().partitions().size(); }
  WindowScheduler& scheduler() const { return *scheduler_; }

  Picoseconds now() const {
    return running_partition != nullptr ? running_partition->wheel.now() : scheduler_->now();
  }

  // A node's own event: calls (object->*Handler)(argument) on the first edge at or after `time`.
  // It may first call Prefetcher(*object, step, argument) for each step: see prefetch.hpp.
  template <auto Handler, auto Prefetcher = nullptr, class Object, class... Argument>
  void at(Picoseconds time, Object* object, Argument... argument) {
    add(time, &EventAction::of<Handler, Prefetcher, Object, Argument...>(), object,
        EventAction::pack(argument...), kOwnEvent);
  }

  // The same for a frame that reaches `input` from another node. `time` must lie after now().
  template <auto Handler, auto Prefetcher = nullptr, class Object, class... Argument>
  void arrival_at(Picoseconds time, InputId input, Object* object, Argument... argument) {
    add(time, &EventAction::of<Handler, Prefetcher, Object, Argument...>(), object,
        EventAction::pack(argument...), input);
  }

  // The same with an action that was chosen earlier.
  template <class Argument>
  void arrival_at(Picoseconds time, InputId input, const EventAction& action, void* object,
                  Argument argument) {
    add(time, &action, object, EventAction::pack(argument), input);
  }

  // For a frame to a node of another partition, which takes effect at `time` or later. That
  // partition's thread calls deliver(time) before then. DeferredCalls says what it may be.
  template <class Deliver>
  void send_to(PartitionId partition, Picoseconds time, const Deliver& deliver) {
    (running_partition != nullptr ? *running_partition : wake_partition())
        .send(partition, time, deliver);
  }

  // How a node's event reaches what all nodes share, such as a job's meter. The kernel's thread
  // calls call(now()) while no node runs, kReportDelay after the earliest report that is waiting.
  // Reports come in the order of their times, and then of their nodes, for any number of threads.
  template <class Call>
  void report(const Call& call) const {
    Partition* const own = running_partition;
    if (own == nullptr) {
      return scheduler_->report(call);
    }
    own->reports.add(own->wheel.now(), reporter_, call);
    own->status.first_report = std::min(own->status.first_report, own->wheel.now());
    own->window_end = std::min(own->window_end, own->wheel.now() + kReportDelay);
  }
  // For the end of a run.
  void deliver_all_reports() { scheduler_->deliver_all_reports(); }
  // Has the kernel's thread call `chore` soon, while no node runs. When that is depends on the
  // threads, so a chore must change no result. A later one may take its place.
  void do_chore(std::function<void()> chore) const;

  // Call it for each port as the fabric is built.
  InputId add_input() { return scheduler_->add_input(); }

  // Starts the SystemC kernel, and pauses it when all that is due up to `limit` has happened or
  // stop() was called. With kNever it pauses when nothing is left to happen.
  void run_until(Picoseconds limit) { scheduler_->run_until(limit); }
  // Ends run_until() after the current cycle. A node's event may call it only on the kernel's
  // thread, and only if there is one partition or windows are one cycle long.
  void stop() { scheduler_->stop(); }
  // For any event: ends run_until() when the reports are next delivered.
  void stop_soon() const {
    report([scheduler = scheduler_.get()](Picoseconds /*time*/) { scheduler->stop(); });
  }
  // Of all calendars; kNever if there is none.
  Picoseconds next_event_time() const { return scheduler_->next_event_time(); }
  // The same, or earlier if a user's SystemC process is due before that.
  Picoseconds next_activity_time() const;

 private:
  struct WaitingEvent {
    Picoseconds time;
    const EventAction* action;
    void* object;
    std::uint64_t argument;
    InputId input;
  };

  explicit Calendar(std::shared_ptr<WindowScheduler> scheduler)
      : scheduler_(std::move(scheduler)), is_of_node_(true) {}

  void add(Picoseconds time, const EventAction* action, void* object, std::uint64_t argument,
           InputId input) {
    if (running_partition != nullptr) [[likely]] {
      running_partition->wheel.add(time, action, object, argument, input);
    } else {
      add_between_windows(time, action, object, argument, input);
    }
  }
  void add_between_windows(Picoseconds time, const EventAction* action, void* object,
                           std::uint64_t argument, InputId input);
  Partition& wake_partition();

  std::shared_ptr<WindowScheduler> scheduler_;
  bool is_of_node_ = false;
  std::optional<PartitionId> partition_;
  ReporterId reporter_{};
  std::vector<WaitingEvent> waiting_;
};

}  // namespace verbena::sim
