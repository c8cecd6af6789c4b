#pragma once

#include <optional>
#include <string>

#include "verbena/host/sm/options.hpp"
#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/routing/shape.hpp"
#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

// The VLs between switches, which the dragonfly engine needs.
struct AvailableLanes {
  VlCount vls = VlCount::k1;
  bool taken_by_qos = false;  // the user's settings fill the SL-to-VL tables
};

struct UnicastRouting {
  std::string engine;  // the one that ran, which is never "auto"
  LinearTables tables;
  std::optional<std::string> failure;  // in place of tables
  std::optional<std::string> warning;
  Shape shape;
};

// Routes every LID of the subnet from every switch. Of `earlier` tables it keeps every route that
// the engine still allows.
UnicastRouting route_unicast(const Subnet& subnet, Routing routing, AvailableLanes lanes = {},
                             std::optional<LinearTables> earlier = {}, unsigned threads = 1);

}  // namespace verbena::sm
