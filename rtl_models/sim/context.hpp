#pragma once

#include "verbena/rtl_models/sim/calendar.hpp"
#include "verbena/rtl_models/sim/packet.hpp"

namespace verbena::sim {

// What the models of one node have of the simulation.
struct Context {
  PacketPool packets;
  Calendar calendar;
};

}  // namespace verbena::sim
