#include "verbena/cosim/platform/adaptive_service.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "verbena/cosim/platform/manager_port.hpp"

namespace verbena::platform {
namespace {

wire::Mad copy_of_smp(wire::ConstBytes bytes) {
  wire::Mad smp{};
  std::copy_n(bytes.begin(), std::min(bytes.size(), smp.size()), smp.begin());
  return smp;
}

}  // namespace

AdaptiveService::AdaptiveService(Platform& platform, Hosts& hosts, sm::AdaptiveManager::Warn warn)
    : platform_(platform),
      port_(manager_port(platform.scenario())),
      mads_(hosts.driver(port_.node).mads),
      agent_(
          mads_.add_agent({port_.port}, std::bind_front(&AdaptiveService::receive, this)).value()),
      manager_(*this, platform.scenario().manager.options.adaptive, std::move(warn)) {
  mads_.snoop_sends(std::bind_front(&sm::AdaptiveManager::manager_sent, &manager_));
}

// The manager repeats its own requests.
void AdaptiveService::send(wire::ConstBytes mad, const wire::MadAddress& to) {
  wire::Mad smp = copy_of_smp(mad);
  wire::smp::kMKey.set(smp, platform_.scenario().manager.options.adaptive.m_key);
  mads_.send(agent_, smp, to, {milliseconds(1'000)});
}

void AdaptiveService::wake_at(Picoseconds time) {
  platform_.calendar(port_.node).at<&AdaptiveService::wake>(time, this);
}

void AdaptiveService::receive(const driver::Arrival& arrival) {
  if (!arrival.timed_out) {
    manager_.receive(copy_of_smp(arrival.mad));
  }
}

}  // namespace verbena::platform
