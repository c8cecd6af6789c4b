#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "verbena/rtl_models/sim/window_runner.hpp"

namespace verbena::sim {

// Advances simulated time, from one SystemC process. That process uses temporal decoupling: it runs
// ahead of the kernel until the kernel's next pending event.
//
// The partitions run side by side for a window, which is no longer than the lookahead of any cable
// between two of them. So no frame can take effect in the window in which it was sent. Between
// windows, the kernel's thread fires the events of the whole fabric and delivers reports.
class WindowScheduler {
 public:
  WindowScheduler();
  ~WindowScheduler();
  WindowScheduler(const WindowScheduler&) = delete;
  WindowScheduler& operator=(const WindowScheduler&) = delete;

  // Between runs. The nodes' pending events become the fabric's, and each node must then be placed
  // anew. Calling it for one partition too keeps the order of events the same for any number.
  void divide(const ThreadOptions& options);
  WindowRunner& runner() { return *runner_; }
  // With several partitions, no window will be longer than this.
  void limit_lookahead(Picoseconds lookahead);
  InputId add_input() { return InputId{inputs_++}; }

  // Calendar has the meaning of these. They serve callers outside a window.
  Picoseconds now() const;
  void add(std::optional<PartitionId> partition, Picoseconds time, const EventAction* action,
           void* object, std::uint64_t argument, InputId input);
  template <class Call>
  void report(const Call& call) {
    reports_.add(now(), ReporterId{}, call);
    first_report_ = std::min(first_report_, edge_after(now()));
    wake();
  }
  void deliver_all_reports();
  void run_until(Picoseconds limit);
  void stop();
  Picoseconds next_event_time() const;
  // Has the scheduler look again for what is due.
  void wake();

 private:
  class Process;

  struct Report {
    ReportQueue::Entry entry;
    const DeferredCalls* calls;
  };

  Picoseconds drain();
  Picoseconds next_node_event() const;
  Picoseconds reports_due() const;
  bool close_window();
  void attend_to_partitions();
  void deliver_reports();

  std::optional<WindowRunner> runner_;
  EventWheel fabric_events_;
  ReportQueue reports_;  // that were made outside a window
  ReportQueue reports_in_delivery_;
  Picoseconds first_report_ = kNever;
  std::vector<Report> sorted_reports_;
  Picoseconds time_;  // of the last event
  Picoseconds limit_ = kNever;
  Picoseconds lookahead_ = kReportDelay;
  // The end of a window that the kernel's partition has left for a SystemC process.
  std::optional<Picoseconds> open_window_end_;
  std::uint32_t inputs_ = 0;
  bool is_draining_ = false;
  std::unique_ptr<Process> process_;
};

}  // namespace verbena::sim
