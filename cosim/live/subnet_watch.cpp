#include "verbena/cosim/live/subnet_watch.hpp"

#include <algorithm>

#include "verbena/cosim/bridge/subnet_up.hpp"
#include "verbena/cosim/platform/manager_port.hpp"

namespace verbena::live {

SubnetWatch::SubnetWatch(platform::Session& session, OpenSm* opensm, recording::Recorder* recorder)
    : session_(session), opensm_(opensm), recorder_(recorder) {
  const formats::Scenario& scenario = session.platform().scenario();
  if (opensm == nullptr && !scenario.topology.hosts().empty()) {
    inactive_ = platform::subnet_ports(scenario.topology, platform::manager_port(scenario));
  }
}

bool SubnetWatch::subnet_is_up() {
  if (opensm_ != nullptr) {
    return opensm_->subnet_is_up(session_.options().warn);
  }
  const platform::Platform& platform = session_.platform();
  while (!inactive_.empty() && (platform.port(inactive_.back()).state() == PortState::kActive ||
                                !platform.peer(inactive_.back()))) {
    inactive_.pop_back();
  }
  return inactive_.empty();
}

bool SubnetWatch::is_ready() {
  // OpenSM grants a join first and programs the switches afterwards, without a sign of its end.
  constexpr Picoseconds kSettlingTime = milliseconds(500);
  if (joins_ == nullptr) {
    if (!subnet_is_up()) {
      return false;
    }
    const std::string routing = opensm_ != nullptr ? opensm_->routing() : "";
    if (recorder_ != nullptr) {
      recorder_->input(recording::EntryKind::kSubnetUp, routing);
    }
    joins_ = &declare_subnet_up(session_, routing);
    settling_time_ = joins_->done() ? Picoseconds{} : kSettlingTime;
  }
  if (joins_->done() && joined_at_ == kNever) {
    joined_at_ = session_.now();
    std::ranges::for_each(joins_->failures(), session_.options().warn);
  }
  return session_.now() >= joined_at_ + settling_time_ && session_.switches_are_ready();
}

}  // namespace verbena::live
