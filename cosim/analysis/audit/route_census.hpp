#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "verbena/cosim/analysis/audit/port_numbering.hpp"
#include "verbena/cosim/analysis/audit/routes.hpp"

namespace verbena::audit {

// What the routes from every host to every other come to.
struct RouteCensus {
  // The routes that fail at one place.
  struct Failure {
    std::uint64_t pairs = 0;  // 0 if only packets from a switch itself get there
    std::vector<Routes::Host> destinations;
  };

  // One VL of an output. Only a dragonfly's routes use a second VL.
  struct Channel {
    PortId port = 0;
    unsigned vl = 0;

    std::size_t index() const { return std::size_t{port} * 2 + vl; }
  };

  RouteCensus(const Tiers& tiers, const Routes& routes);

  PortNumbering numbering;
  // By the table entry at which they end. Its port is kNoPort if the switch has no entry.
  std::map<PortRef, Failure> holes;
  // By the outputs of the loop, starting with the lowest.
  std::map<std::vector<PortRef>, Failure> loops;
  // The rest count only routes that arrive.
  std::vector<std::uint64_t> routes_by_port;
  // By channel: the ports by which its packets leave the next switch for another switch.
  std::vector<sm::PortMask> awaited;
};

// The VL on which a packet leaves a switch: a dragonfly's last local hop is on the second.
inline unsigned vl_of_hop(const Routes& routes, PortRef input, PortNumber output) {
  if (routes.global_ports.empty()) {
    return 0;
  }
  const sm::PortMask& global = routes.global_ports[raw(input.node)];
  return global[raw(input.port)] && !global[raw(output)] ? 1 : 0;
}

}  // namespace verbena::audit
