#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verbena/cosim/analysis/audit/tiers.hpp"
#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/host/sm/routing/routes.hpp"

namespace verbena::platform {
class Platform;
}

namespace verbena::audit {

// The unicast routes between the hosts of one subnet.
struct Routes {
  struct Host {
    PortRef port;
    PortRef switch_port;  // at the other end of its cable
    Lid lid{};
  };

  // What the built-in subnet manager would program. Throws InputError if it would refuse.
  static Routes plan(const formats::Scenario& scenario, const Tiers& tiers, PortRef manager);
  // What the switches of a platform hold now.
  static Routes read(const platform::Platform& platform, const Tiers& tiers);

  PortNumber output(NodeIndex node, Lid lid) const {
    const sm::LinearTable& table = tables[raw(node)];
    return raw(lid) < table.size() ? table[raw(lid)] : kNoPort;
  }

  std::string engine;
  std::vector<std::string> warnings;
  std::vector<Host> hosts;  // every host port that is cabled to a switch
  // By node.
  sm::LinearTables tables;
  std::vector<sm::PortMask> global_ports;  // empty unless the routes are a dragonfly's
};

}  // namespace verbena::audit
