#pragma once

#include <map>

#include "verbena/cosim/platform/hosts.hpp"
#include "verbena/cosim/platform/platform.hpp"
#include "verbena/host/sm/subnet_manager.hpp"

namespace verbena::platform {

// The built-in subnet manager, running on one host's driver as any other program would.
class BuiltinManager final : private sm::MadPort {
 public:
  BuiltinManager(Platform& platform, Hosts& hosts, unsigned threads = 1);

  sm::SubnetManager& manager() { return manager_; }
  NodeIndex host() const { return port_.node; }

  // Runs the platform until the subnet is up. Throws InputError if it cannot come up as asked.
  void bring_up();
  // From now on, sweeps again whenever the subnet changes.
  void keep_watch();

 private:
  void send(wire::ConstBytes mad, const wire::MadAddress& to) override;
  Picoseconds now() const override { return platform_.calendar().now(); }
  void wake_at(Picoseconds time) override;

  void add_agent(wire::MadClass mad_class);
  void wake();
  void stop_if_up();

  Platform& platform_;
  PortRef port_;
  driver::Driver& driver_;
  std::map<wire::MadClass, driver::AgentId> agents_;
  sm::SubnetManager manager_;
  bool bringing_up_ = false;
};

}  // namespace verbena::platform
