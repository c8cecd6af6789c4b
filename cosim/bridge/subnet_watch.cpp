#include "verbena/cosim/bridge/subnet_watch.hpp"

#include <algorithm>

#include "verbena/cosim/platform/manager_port.hpp"

namespace verbena::live {

SubnetWatch::SubnetWatch(platform::Session& session, OpenSm* opensm)
    : session_(session), opensm_(opensm) {
  const formats::Scenario& scenario = session.platform().scenario();
  if (opensm == nullptr && !scenario.topology.hosts().empty()) {
    inactive_ = platform::subnet_ports(scenario.topology, platform::manager_port(scenario));
  }
}

std::optional<report::SubnetResult> SubnetWatch::subnet_if_up() {
  const platform::Platform& platform = session_.platform();
  if (opensm_ != nullptr) {
    if (!opensm_->subnet_is_up(session_.options().warn)) {
      return std::nullopt;
    }
    const formats::NodeIndex host = platform::manager_port(platform.scenario()).node;
    return {{host, opensm_->routing(), session_.hosts().mads_sent(host), session_.now()}};
  }
  while (!inactive_.empty() && (platform.port(inactive_.back()).state() == PortState::kActive ||
                                !platform.peer(inactive_.back()))) {
    inactive_.pop_back();
  }
  return inactive_.empty() ? std::optional(report::SubnetResult{.up_after = session_.now()})
                           : std::nullopt;
}

bool SubnetWatch::is_ready() {
  // OpenSM grants a join first and programs the switches afterwards, without a sign of its end.
  constexpr Picoseconds kSettlingTime = milliseconds(500);
  if (joins_ == nullptr) {
    const std::optional<report::SubnetResult> subnet = subnet_if_up();
    if (!subnet) {
      return false;
    }
    joins_ = &session_.subnet_came_up(*subnet);
    settling_time_ = joins_->done() ? Picoseconds{} : kSettlingTime;
  }
  if (joins_->done() && joined_at_ == kNever) {
    joined_at_ = session_.now();
    std::ranges::for_each(joins_->failures(), session_.options().warn);
  }
  return session_.now() >= joined_at_ + settling_time_;
}

}  // namespace verbena::live
