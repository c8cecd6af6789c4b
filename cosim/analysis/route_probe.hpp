#pragma once

#include <optional>

#include "verbena/cosim/analysis/route_walker.hpp"

namespace verbena::platform {

// Tells, while traffic runs, what a message between two hosts meets. It follows the fixed routes.
class RouteProbe {
 public:
  struct Reading {
    // From a packet's last byte leaving the sender to that byte's entering the receiver's NIC.
    Picoseconds latency;
    // The port of the route that has been sending for longest, and so the likeliest to delay it.
    PortRef busiest;
  };

  explicit RouteProbe(Platform& platform) : platform_(platform) {}

  Reading read(NodeIndex from, NodeIndex to);

 private:
  PortRef port_of(NodeIndex host) const;
  double busy_time(PortRef port) const;

  Platform& platform_;
  std::optional<RouteWalker> walker_;
  Picoseconds walker_expires_;
};

}  // namespace verbena::platform
