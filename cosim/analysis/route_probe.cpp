#include "verbena/cosim/analysis/route_probe.hpp"

namespace verbena::platform {

PortRef RouteProbe::port_of(NodeIndex host) const {
  return {host, platform_.topology()[host].first_cabled_port().value()};
}

// In picoseconds. A port that waits for a slow host's credits is as good as busy.
double RouteProbe::busy_time(PortRef port) const {
  constexpr std::uint32_t kSomeBytes = 4096;
  const link::Port& state = platform_.port(port);
  const formats::Topology& topology = platform_.topology();
  const bool feeds_host = !topology[topology[port].peer->node].is_switch();
  return static_cast<double>(state.counters().bytes_sent()) *
             static_cast<double>(state.time_on_wire(kSomeBytes).count) / kSomeBytes +
         (feeds_host ? static_cast<double>(state.egress().time_stalled().count) : 0);
}

RouteProbe::Reading RouteProbe::read(NodeIndex from, NodeIndex to) {
  // Of ports that are about as busy, the first has set the pace of the others.
  constexpr double kClearlyBusier = 1.02;
  const formats::Scenario& scenario = platform_.scenario();
  if (const Picoseconds now = platform_.calendar().now(); now >= walker_expires_) {
    walker_.emplace(platform_);
    // After a fault the manager changes the routes.
    walker_expires_ = scenario.faults.empty() ? kNever : now + milliseconds(1);
  }
  const PortRef source = port_of(from);
  Reading reading{scenario.fabric.delay_of(source) + scenario.hardware_of(to).phy_latency, source};
  double longest = busy_time(source);
  const Route& route = walker_->follow(scenario.topology[source].peer.value(),
                                       platform_.port(port_of(to)).lid_with(0));
  for (const Crossing& crossing : route.crossings) {
    const PortRef port = crossing.output;
    reading.latency +=
        scenario.hardware_of(port.node).switches.latency + scenario.fabric.delay_of(port);
    if (const double busy = scenario.topology[port].peer ? busy_time(port) : 0;
        busy > longest * kClearlyBusier) {
      longest = busy;
      reading.busiest = port;
    }
  }
  return reading;
}

}  // namespace verbena::platform
