#pragma once

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/host/sm/options.hpp"

// An output port's QoS tables, read from its registers without side effects.
namespace verbena::platform {

// The high limit and both VL arbitration tables. The result's `sl2vl` is left empty.
sm::PortQos read_arbitration(const Platform& platform, PortRef port);
// The SL2VL entry for packets that come from `input`, which is 0 on an adapter.
Vl read_sl2vl(const Platform& platform, PortNumber input, PortRef output, Sl sl);

}  // namespace verbena::platform
