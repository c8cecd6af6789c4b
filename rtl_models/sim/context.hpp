#pragma once

#include "verbena/rtl_models/sim/calendar.hpp"
#include "verbena/rtl_models/sim/packet.hpp"

namespace verbena::sim {

// What all the models of one simulation share.
struct Context {
  PacketPool packets;
  Calendar calendar;
};

}  // namespace verbena::sim
