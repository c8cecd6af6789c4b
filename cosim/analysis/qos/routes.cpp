#include "verbena/cosim/analysis/qos/routes.hpp"

#include <algorithm>

#include "verbena/cosim/analysis/port_tables.hpp"
#include "verbena/firmware/wire/headers.hpp"

namespace verbena::qos_tools {

using formats::PortRef;

std::uint32_t packet_bytes_of(const traffic::Profile& profile, Mtu mtu) {
  const bool over_ipoib = traffic::is_offloaded(profile.transport);
  const std::uint32_t message = over_ipoib ? UINT32_MAX : std::ranges::max(profile.message_bytes);
  return wire::packet_bytes(std::min(message, bytes_of(mtu)),
                            over_ipoib || profile.transport == Transport::kUd, false);
}

Routes::Routes(const platform::Platform& platform, const platform::Flows& flows,
               std::size_t flow_count)
    : platform_(platform),
      topology_(platform.topology()),
      flows_(flows),
      flow_count_(flow_count),
      walker_(platform) {}

const std::vector<Crossing>& Routes::follow(PortRef source, Lid destination) {
  const platform::Route& route = walker_.follow(*topology_[source].peer, destination);
  route_.assign(1, {PortNumber{}, source});
  route_.insert(route_.end(), route.crossings.begin(), route.crossings.end());
  return route_;
}

VlCount Routes::operational_vls(PortRef port) const {
  return platform_.peek<regs::port::LinkControl>(port).vls;
}

BitRate Routes::rate(PortRef port) const {
  return platform_.port(port).phy().usable_rate(topology_.link_rate(port));
}

BusyVls Routes::all_vls(PortRef port) const {
  const formats::Node& node = topology_[port.node];
  const unsigned operational = count_of(operational_vls(port));
  BusyVls vls;
  for (unsigned input = 0; input <= node.port_count(); ++input) {
    if (node.is_switch() ? !node.ports[input].peer || input == raw(port.port) : input != 0) {
      continue;
    }
    for (std::uint8_t sl = 0; sl < kServiceLevels; ++sl) {
      if (const Vl vl = read_sl2vl(platform_, static_cast<PortNumber>(input), port, Sl{sl});
          raw(vl) < operational) {
        vls[vl] = wire::packet_bytes(bytes_of(platform_.scenario().fabric.mtu), false, false);
      }
    }
  }
  return vls;
}

const Demand& Routes::demand(PortRef port) {
  const auto [entry, is_new] = demands_.try_emplace(port);
  if (!is_new) {
    return entry->second;
  }
  const bool at_switch = topology_[port.node].is_switch();
  std::map<PortNumber, double> gbps_by_input;
  for (const platform::Flows::Flow& flow : flows_.all().first(flow_count_)) {
    for (const platform::Flows::Sender& sender : flow.senders) {
      if (flow.group == kNoLid && (at_switch || sender.port == port)) {
        add_demand(port, flow, sender, gbps_by_input);
      }
    }
  }
  for (const auto& [input, gbps] : gbps_by_input) {
    const double arrives =
        at_switch ? std::min(gbps, rate({port.node, input}).gigabits_per_second) : gbps;
    entry->second.load += arrives / rate(port).gigabits_per_second;
  }
  return entry->second;
}

void Routes::add_demand(PortRef port, const platform::Flows::Flow& flow,
                        const platform::Flows::Sender& sender,
                        std::map<PortNumber, double>& gbps_by_input) {
  Demand& demand = demands_[port];
  const bool at_switch = topology_[port.node].is_switch();
  const traffic::Profile& profile = flow.spec.profile;
  const std::size_t receivers = sender.reachable.size();
  for (std::size_t place = 0; place < receivers; ++place) {
    const Lid lid = sender.reachable[place];
    if (at_switch && walker_.output(port.node, lid) != port.port) {
      continue;
    }
    const std::vector<Crossing>& route = follow(sender.port, lid);
    const auto crossing = std::ranges::find(route, port, &Crossing::output);
    if (crossing == route.end()) {
      continue;
    }
    const traffic::Path path = flows_.path(flow, sender.port, lid);
    if (const Vl vl = read_sl2vl(platform_, crossing->input, port, path.sl); vl != kManagementVl) {
      demand.vls[vl] = std::max(demand.vls[vl], packet_bytes_of(profile, path.mtu));
      demand.flows[vl].insert(flow.spec.name);
      gbps_by_input[crossing->input] += std::min(profile.load, path.rate_share) *
                                        rate(sender.port).gigabits_per_second /
                                        static_cast<double>(receivers);
    }
  }
}

}  // namespace verbena::qos_tools
