#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/configuration.hpp"
#include "verbena/host/sm/discovery.hpp"
#include "verbena/host/sm/groups.hpp"
#include "verbena/host/sm/lids.hpp"
#include "verbena/host/sm/subnet_manager.hpp"

namespace verbena::sm {

// What a manager carries from one sweep to the next.
struct Mastership {
  SmInfo self;
  Groups groups;
  LidHistory lids;
  std::unique_ptr<Configuration> configuration;  // null until a sweep has configured the subnet
  DirectedRoute route_to_master;                 // while standing by
};

// One pass over the whole subnet. Each stage ends before the next begins.
class Sweep {
 public:
  using Done = std::function<void(SweepReport)>;

  Sweep(SmpQueue& queue, const Options& options, Mastership& mastership);

  // Unless it fails, it ends with a new configuration in `mastership`, or standing by without one.
  void start(Done done);

 private:
  using NextStage = void (Sweep::*)();

  void ask_other_managers();
  void take_charge();
  std::optional<std::string> plan();
  std::optional<LinearTables> earlier_tables() const;
  AdaptiveTables plan_adaptive_routing(const LinearTables& unicast);
  void recognise_nodes();
  void program_switches();
  void address_switches();
  void finish_tables();
  void arm(PortRef port);
  void arm_ports();
  void apply_lanes();
  void apply_qos();
  void apply_scopes();
  void activate_ports();
  void apply_congestion();
  void conclude();
  void finish();

  void for_each_node(NextStage next, std::function<void(NodeIndex)> produce);
  void for_each_port(NextStage next, std::function<void(PortRef)> produce);

  SmpQueue& queue_;
  const Options& options_;
  Mastership& mastership_;
  const Configuration* previous_;
  std::uint64_t sent_before_;
  std::unique_ptr<Configuration> next_ = std::make_unique<Configuration>();
  Subnet& subnet_ = next_->subnet;
  // By node: its index in `previous_`, if it is a switch that still holds those tables.
  std::vector<std::optional<NodeIndex>> intact_switches_;
  std::vector<bool> management_blocks_;  // see lid_routes.hpp
  bool met_silence_ = false;
  WarningLog warnings_;
  Agents agents_{queue_, subnet_, warnings_};
  Discovery discovery_{queue_, agents_, subnet_, warnings_};
  SweepReport report_;
  Done done_;
};

}  // namespace verbena::sm
