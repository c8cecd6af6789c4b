#include "verbena/rtl_models/sim/window_scheduler.hpp"

#include <algorithm>
#include <exception>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::sim {

class WindowScheduler::Process : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Process);

  Process(const sc_core::sc_module_name& name, WindowScheduler& scheduler)
      : sc_module(name), scheduler_(scheduler) {
    SC_METHOD(run);
    sensitive << wake_;
  }

  void wake() { wake_.notify(sc_core::SC_ZERO_TIME); }

  void rethrow() {
    if (error_) {
      std::rethrow_exception(std::exchange(error_, nullptr));
    }
  }

 private:
  void run() {
    try {
      const Picoseconds next = std::min(scheduler_.drain(), scheduler_.limit_);
      if (next == kNever) {
        if (!sc_core::sc_pending_activity()) {
          sc_core::sc_pause();
        }
      } else if (next <= kernel_time() && scheduler_.next_event_time() > scheduler_.limit_) {
        sc_core::sc_pause();
      } else {
        wake_.notify(delay_until(std::max(next, kernel_time())));
      }
    } catch (...) {
      // The kernel would wrap it in a report of its own.
      scheduler_.is_draining_ = false;
      error_ = std::current_exception();
      sc_core::sc_pause();
    }
  }

  WindowScheduler& scheduler_;
  sc_core::sc_event wake_;
  std::exception_ptr error_;
};

WindowScheduler::WindowScheduler()
    : runner_(std::in_place, ThreadOptions{}),
      process_(std::make_unique<Process>("calendar", *this)) {
  // This call also makes SystemC refuse a later change of the resolution.
  if (sc_core::sc_get_time_resolution() != sc_core::sc_time(1, sc_core::SC_PS)) {
    throw std::logic_error("Verbena needs SystemC's default time resolution of 1 ps");
  }
}

WindowScheduler::~WindowScheduler() = default;

void WindowScheduler::divide(const ThreadOptions& options) {
  deliver_all_reports();
  for (const std::unique_ptr<Partition>& partition : runner_->partitions()) {
    partition->wheel.move_events_to(fabric_events_);
  }
  runner_.emplace(options);
}

void WindowScheduler::limit_lookahead(Picoseconds lookahead) {
  lookahead_ = std::min(lookahead_, edge_after(lookahead));
}

Picoseconds WindowScheduler::now() const {
  return std::max(time_, kernel_time());
}

void WindowScheduler::wake() {
  if (!is_draining_) {
    process_->wake();
  }
}

void WindowScheduler::add(std::optional<PartitionId> partition, Picoseconds time,
                          const EventAction* action, void* object, std::uint64_t argument,
                          InputId input) {
  time = std::max(time, now());
  if (partition) {
    Partition& own = runner_->partition(*partition);
    own.wheel.add(time, action, object, argument, input);
    own.status.next_event = own.wheel.next_time();
  } else {
    fabric_events_.add(time, action, object, argument, input);
  }
  wake();
}

void WindowScheduler::run_until(Picoseconds limit) {
  limit_ = limit;
  fabric_events_.set_inputs(inputs_);
  for (const std::unique_ptr<Partition>& partition : runner_->partitions()) {
    partition->wheel.set_inputs(inputs_);
  }
  process_->wake();
  sc_core::sc_start();
  process_->rethrow();
  // So that next_event_time() is the same for any number of partitions.
  if (runner_->partitions().size() > 1 && !open_window_end_) {
    runner_->deliver_frames();
    attend_to_partitions();
  }
}

void WindowScheduler::stop() {
  if (running_partition != nullptr) {
    limit_ = running_partition->window_end = running_partition->wheel.now();
  } else {
    limit_ = now();
  }
}

Picoseconds WindowScheduler::next_node_event() const {
  Picoseconds next = kNever;
  for (const std::unique_ptr<Partition>& partition : runner_->partitions()) {
    next = std::min({next, partition->status.next_event, partition->status.next_frame});
  }
  return next == kNever ? kNever : edge_after(next);
}

Picoseconds WindowScheduler::reports_due() const {
  Picoseconds first = first_report_;
  for (const std::unique_ptr<Partition>& partition : runner_->partitions()) {
    first = std::min(first, partition->status.first_report);
  }
  return first == kNever ? kNever : first + kReportDelay;
}

Picoseconds WindowScheduler::next_event_time() const {
  return std::min({next_node_event(), fabric_events_.next_time(), reports_due()});
}

// Returns the time of the first thing that it left. Within a cycle, the fabric's events come before
// the nodes', and the reports after them.
Picoseconds WindowScheduler::drain() {
  is_draining_ = true;
  if (open_window_end_) {
    runner_->resume_kernel_partition();
  }
  Picoseconds next;
  while (close_window()) {
    const Picoseconds of_fabric = fabric_events_.next_time();
    const Picoseconds of_nodes = next_node_event();
    const Picoseconds of_reports = reports_due();
    next = std::min({of_fabric, of_nodes, of_reports});
    if (next == kNever || next > limit_ || !may_run_ahead(next)) {
      break;
    }
    if (next == of_fabric) {
      time_ = next;
      fabric_events_.advance_to(next);
      fabric_events_.fire_cycle();
    } else if (next == of_nodes) {
      Picoseconds end = std::min(
          {limit_, of_fabric - kCycle, of_reports, next_kernel_activity() - Picoseconds{1}});
      if (runner_->partitions().size() > 1) {
        end = std::min(end, next + lookahead_ - kCycle);
      }
      open_window_end_ = edge_before(end);
      runner_->run(next, *open_window_end_);
    } else {
      time_ = next;
      deliver_reports();
    }
  }
  is_draining_ = false;
  return open_window_end_
             ? std::min(*open_window_end_, runner_->partition(kKernelPartition).status.next_event)
             : next;
}

// False while the other partitions are ahead of a SystemC process that is due in the window.
bool WindowScheduler::close_window() {
  if (!open_window_end_) {
    return true;
  }
  const auto partitions = runner_->partitions();
  const bool stays_open = partitions.size() > 1 && runner_->nodes_wake_kernel() &&
                          !partitions.front()->error && !may_run_ahead(*open_window_end_);
  for (const std::unique_ptr<Partition>& partition :
       stays_open ? partitions.first(1) : partitions) {
    time_ = std::max(time_, partition->status.last_event);
  }
  if (stays_open) {
    return false;
  }
  open_window_end_.reset();
  attend_to_partitions();
  return true;
}

void WindowScheduler::attend_to_partitions() {
  for (const std::unique_ptr<Partition>& partition : runner_->partitions()) {
    if (!partition->status.needs_attention) {
      continue;
    }
    partition->status.needs_attention = false;
    if (partition->error) {
      std::rethrow_exception(std::exchange(partition->error, nullptr));
    }
    std::exchange(partition->chore, nullptr)();
  }
}

void WindowScheduler::deliver_reports() {
  // A report may make another, which waits for the next delivery.
  std::swap(reports_, reports_in_delivery_);
  first_report_ = kNever;
  std::vector<ReportQueue*> queues{&reports_in_delivery_};
  for (const std::unique_ptr<Partition>& partition : runner_->partitions()) {
    if (partition->status.first_report != kNever) {
      partition->status.first_report = kNever;
      queues.push_back(&partition->reports);
    }
  }
  sorted_reports_.clear();
  for (const ReportQueue* queue : queues) {
    for (const ReportQueue::Entry& entry : queue->entries) {
      sorted_reports_.push_back({entry, &queue->calls});
    }
  }
  // All the reports of one reporter lie in one queue.
  std::ranges::sort(sorted_reports_, {}, [](const Report& report) {
    return std::tuple(report.entry.time, report.entry.reporter, report.entry.place);
  });
  for (const Report& report : sorted_reports_) {
    report.calls->call(report.entry.place);
  }
  for (ReportQueue* queue : queues) {
    queue->calls.clear();
    queue->entries.clear();
  }
}

void WindowScheduler::deliver_all_reports() {
  while (reports_due() != kNever) {
    deliver_reports();
  }
}

}  // namespace verbena::sim
