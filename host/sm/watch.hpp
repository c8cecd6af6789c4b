#pragma once

#include <functional>

#include "verbena/host/sm/election.hpp"
#include "verbena/host/sm/smp_queue.hpp"
#include "verbena/host/sm/subnet.hpp"

// The cheap checks between sweeps. They change nothing.
namespace verbena::sm {

struct WatchHandlers {
  std::function<void()> on_change;  // a sweep is needed; it may be called several times
  std::function<void()> done;
};

// Reads each switch's SwitchInfo and the manager's own PortInfo.
void light_sweep(SmpQueue& queue, const Subnet& subnet, const WatchHandlers& handlers);

// Asks whether the manager at the end of `route` is still one that `self` yields to.
void poll_master(SmpQueue& queue, const DirectedRoute& route, const SmInfo& self,
                 const WatchHandlers& handlers);

}  // namespace verbena::sm
