#pragma once

#include "verbena/cosim/platform/hosts.hpp"
#include "verbena/cosim/platform/platform.hpp"
#include "verbena/host/sm/adaptive_manager.hpp"

namespace verbena::platform {

// The adaptive-routing manager, running beside OpenSM on its host's driver. It acts only on
// simulated events, so a replay repeats it without any entry in the recording.
class AdaptiveService final : private sm::MadPort {
 public:
  AdaptiveService(Platform& platform, Hosts& hosts, sm::AdaptiveManager::Warn warn);

  bool has_configured() const { return manager_.has_configured(); }

 private:
  void send(wire::ConstBytes mad, const wire::MadAddress& to) override;
  Picoseconds now() const override { return platform_.calendar().now(); }
  void wake_at(Picoseconds time) override;

  void receive(const driver::Arrival& arrival);
  void wake() { manager_.wake(); }

  Platform& platform_;
  PortRef port_;
  driver::MadLayer& mads_;
  driver::AgentId agent_;
  sm::AdaptiveManager manager_;
};

}  // namespace verbena::platform
