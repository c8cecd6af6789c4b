#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "verbena/cosim/analysis/qos/arbitration.hpp"
#include "verbena/cosim/workload/flows.hpp"

namespace verbena::qos_tools {

// A packet's way through one chip. At its source, the input is 0.
struct Crossing {
  PortNumber input{};
  formats::PortRef output;
};

// What flows offer one output.
struct Demand {
  BusyVls vls;
  std::map<Vl, std::set<std::string>> flows;
  double load = 0;  // as a share of its link
};

// Reads the tables of a subnet that is up, as a debugger does.
class Routes {
 public:
  // Only the first `flow_count` flows make demands.
  Routes(const platform::Platform& platform, const platform::Flows& flows, std::size_t flow_count);

  // As far as the forwarding tables lead.
  const std::vector<Crossing>& follow(formats::PortRef source, Lid destination);
  Vl vl_of(const Crossing& crossing, Sl sl) const;
  VlCount operational_vls(formats::PortRef port) const;
  // All but `sl2vl`.
  sm::PortQos arbitration(formats::PortRef port) const;
  // Each VL to which some SL leads, with packets of the MTU.
  BusyVls all_vls(formats::PortRef port) const;
  const Demand& demand(formats::PortRef port);
  BitRate rate(formats::PortRef port) const;

 private:
  PortNumber output(formats::NodeIndex node, Lid destination);
  void add_demand(formats::PortRef port, const platform::Flows::Flow& flow,
                  const platform::Flows::Sender& sender,
                  std::map<PortNumber, double>& gbps_by_input);

  const platform::Platform& platform_;
  const formats::Topology& topology_;
  const platform::Flows& flows_;
  std::size_t flow_count_;
  std::vector<std::vector<std::uint8_t>> tables_;  // by node, read on first use
  std::vector<Crossing> route_;
  std::map<formats::PortRef, Demand> demands_;
};

// On the wire, of the largest packet that such a flow sends.
std::uint32_t packet_bytes_of(const traffic::Profile& profile, Mtu mtu);

}  // namespace verbena::qos_tools
