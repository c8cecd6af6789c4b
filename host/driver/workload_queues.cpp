#include "verbena/host/driver/workload_queues.hpp"

#include <algorithm>
#include <cerrno>
#include <stdexcept>

namespace verbena::driver {

template <class Command>
void WorkloadQueues::submit(const Command& command) {
  verbs_.submit(command,
                [this](int error, const Command& /*answer*/) { refused_ |= error == EINVAL; });
}

WorkloadQueues::WorkloadQueues(VerbsDevice& verbs) : verbs_(verbs) {
  verbs.add_reset_observer([this] {
    if (enabled_) {
      submit(*enabled_);
    }
    for (const Lid group : groups_) {
      submit(command::JoinLightGroup{kFirstLightQp, group});
    }
  });
}

void WorkloadQueues::enable_light_contexts(Picoseconds longest_retry) {
  // A sender can also be held up by congestion, for far longer than a short ACK timeout.
  constexpr Picoseconds kShortestLifetime = milliseconds(2'000);
  const Picoseconds lifetime = std::max(longest_retry * 4, kShortestLifetime);
  submit(enabled_.emplace(command::EnableLightContexts{
      kFirstLightQp, static_cast<std::uint32_t>(lifetime.count / milliseconds(1).count + 1)}));
}

void WorkloadQueues::join(Lid group) {
  if (groups_.insert(group).second) {
    submit(command::JoinLightGroup{kFirstLightQp, group});
  }
}

ContextNumber WorkloadQueues::take_qp_number() {
  try {
    return verbs_.take_number(ContextKind::kQp, *this);
  } catch (const FileError&) {
    throw std::length_error(
        "a host's iWARP flows need more than its NIC's 131,072 queue pairs; lower their "
        "connections");
  }
}

void WorkloadQueues::create_iwarp_qp(ContextNumber number, std::function<void(int)> then) {
  verbs_.submit(
      command::CreateQp{.number = number, .space = kWorkloadSpace, .type = QpType::kIwarp},
      [then = std::move(then)](int error, const command::CreateQp& /*answer*/) { then(error); });
}

void WorkloadQueues::destroy_qp(ContextNumber number) {
  // It fails if a reset has taken the QP already.
  verbs_.submit(command::Destroy{number, ContextKind::kQp},
                [](int /*error*/, const command::Destroy& /*answer*/) {});
  verbs_.free_number(ContextKind::kQp, number);
}

}  // namespace verbena::driver
