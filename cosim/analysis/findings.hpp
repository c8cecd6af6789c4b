#pragma once

#include <span>
#include <string>
#include <vector>

#include "verbena/cosim/report/results.hpp"
#include "verbena/cosim/workload/flows.hpp"

// Each function examines the platform after a run, and returns the findings of the kinds named
// above it.
namespace verbena::platform {

class CongestionWatch;
class FaultMeter;

using Findings = std::vector<report::Finding>;

// deadlock: rings of full buffers that wait for each other.
Findings find_deadlock(const Platform& platform, std::span<const report::PortResult> ports);

// starved-vl: traffic on a VL that its port's arbiter never serves.
// unreachable: traffic whose SL has no VL.
Findings find_lane_faults(const Platform& platform, const Flows& flows,
                          std::span<const report::PortResult> ports);

// unreachable and routing-loop: pairs of hosts that the forwarding tables do not join.
Findings find_route_faults(const Platform& platform, const Flows& flows);

// separate-subnet: parts of the fabric that no subnet manager has brought up.
Findings find_unmanaged_subnets(const Platform& platform);

// missing-uplink, slow-link and the audit's other kinds, where they explain the congestion.
// congestion-root: ports that get more than they can pass on.
// victim-flow: flows that wait on the way to such a port, and are not going there.
// `results` has the ports, the flows and the other findings.
Findings find_congestion(const Platform& platform, const CongestionWatch& watch,
                         const report::Results& results);

// credit-limited: links whose receiver's buffer is too small for their length and rate.
Findings find_credit_limits(const Platform& platform, std::span<const report::PortResult> ports);

// reordering: flows whose transport suffers from the packets that came late.
Findings find_reordering(const formats::Scenario& scenario,
                         std::span<const report::FlowResult> flows);

// packet-loss: how many packets were lost, where and why.
Findings find_packet_loss(const Platform& platform, const Flows& flows, const FaultMeter& meter,
                          const report::Results& results);

// outage: flows that could not send or receive for a time. The run ended at `end`.
Findings find_outages(const Platform& platform, const Flows& flows, const FaultMeter& meter,
                      Picoseconds end);

// no-delivery: flows of which nothing arrived in the measured time. It gives the cause, and fails
// the run, unless one of the findings in `results` names the flow.
Findings find_silent_flows(const Flows& flows, const report::Results& results, Picoseconds end);

// unfinished: finite flows of which some messages arrived, but not all.
Findings find_unfinished_flows(const Flows& flows, const report::Results& results);

inline std::vector<std::string> port_names(const formats::Topology& topology,
                                           std::span<const PortRef> ports) {
  std::vector<std::string> names;
  for (const PortRef port : ports) {
    names.push_back(topology.port_name(port));
  }
  return names;
}

}  // namespace verbena::platform
