#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "verbena/cosim/analysis/qos/arbitration.hpp"
#include "verbena/cosim/analysis/route_walker.hpp"
#include "verbena/cosim/workload/flows.hpp"

namespace verbena::qos_tools {

using platform::Crossing;

// What flows offer one output.
struct Demand {
  BusyVls vls;
  std::map<Vl, std::set<std::string>> flows;
  double load = 0;  // as a share of its link
};

// The flows' routes through a subnet that is up, and the load that they put on each output.
class Routes {
 public:
  // Only the first `flow_count` flows count as load.
  Routes(const platform::Platform& platform, const platform::Flows& flows, std::size_t flow_count);

  // The source and each switch, as far as the forwarding tables lead. Valid until the next call.
  const std::vector<Crossing>& follow(formats::PortRef source, Lid destination);
  VlCount operational_vls(formats::PortRef port) const;
  // The worst case: every VL that some SL maps to is busy with packets of the MTU.
  BusyVls all_vls(formats::PortRef port) const;
  const Demand& demand(formats::PortRef port);
  BitRate rate(formats::PortRef port) const;

 private:
  void add_demand(formats::PortRef port, const platform::Flows::Flow& flow,
                  const platform::Flows::Sender& sender,
                  std::map<PortNumber, double>& gbps_by_input);

  const platform::Platform& platform_;
  const formats::Topology& topology_;
  const platform::Flows& flows_;
  std::size_t flow_count_;
  platform::RouteWalker walker_;
  std::vector<Crossing> route_;
  std::map<formats::PortRef, Demand> demands_;
};

// The size on the wire of the largest packet that such a flow sends.
std::uint32_t packet_bytes_of(const traffic::Profile& profile, Mtu mtu);

}  // namespace verbena::qos_tools
