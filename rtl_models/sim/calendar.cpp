#include "verbena/rtl_models/sim/calendar.hpp"

#include <utility>

#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::sim {

Calendar::Calendar() : scheduler_(std::make_shared<WindowScheduler>()) {}

void Calendar::place(PartitionId partition, ReporterId reporter) {
  partition_ = partition;
  reporter_ = reporter;
  for (const auto& [time, action, object, argument, input] : std::exchange(waiting_, {})) {
    scheduler_->add(partition, time, action, object, argument, input);
  }
}

void Calendar::add_between_windows(Picoseconds time, const EventAction* action, void* object,
                                   std::uint64_t argument, InputId input) {
  if (is_of_node_ && !partition_) {
    waiting_.push_back({time, action, object, argument, input});
  } else {
    scheduler_->add(partition_, time, action, object, argument, input);
  }
}

Partition& Calendar::wake_partition() {
  scheduler_->wake();
  return scheduler_->runner().partition(partition());
}

void Calendar::do_chore(std::function<void()> chore) const {
  Partition* const own = running_partition;
  if (own == nullptr) {
    return chore();
  }
  own->chore = std::move(chore);
  own->status.needs_attention = true;
  own->window_end = std::min(own->window_end, own->wheel.now() + kReportDelay);
}

Picoseconds Calendar::next_activity_time() const {
  return std::min(next_event_time(), next_kernel_activity());
}

}  // namespace verbena::sim
