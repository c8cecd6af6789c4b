#include "verbena/host/sm/congestion_setup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/congestion_defaults.hpp"
#include "verbena/host/sm/link_limits.hpp"

namespace verbena::sm {
namespace {

namespace cc = wire::congestion;

wire::Mad congestion_request(wire::AttributeId attribute, const CongestionOptions& options) {
  wire::Mad request = set_request(attribute);
  wire::mad::kClass.set(request, wire::MadClass::kCongestion);
  wire::mad::kClassVersion.set(request, cc::kClassVersion);
  cc::kKey.set(request, options.key);
  return request;
}

// Each node asks anew, so in a very large subnet the first hosts stand for all.
FabricScale scale_of(const Subnet& subnet) {
  std::vector<BitRate> links;
  Mtu mtu = Mtu::k256;
  for (const Node& node : subnet.nodes) {
    const auto cabled =
        std::ranges::find_if(node.ports, [](const Port& port) { return port.peer.has_value(); });
    if (links.size() == FabricScale::kMostHosts) {
      break;
    }
    if (node.is_host() && cabled != node.ports.end()) {
      const LinkLimits limits = LinkLimits::of(subnet, cabled->peer.value_or(PortRef{}));
      links.push_back(data_rate_of(limits.rate));
      mtu = std::max(mtu, limits.mtu);
    }
  }
  return FabricScale::of(std::move(links), mtu);
}

CongestionOptions fit_to_subnet(const CongestionOptions& options, const Subnet& subnet) {
  return options.is_fitted() ? options : fit_to_fabric(options, scale_of(subnet));
}

// Nothing beyond such a port can be marked, so a slow host makes it the root.
cc::PortMask ports_facing_hosts(const Subnet& subnet, const Node& node) {
  cc::PortMask mask{};
  for (unsigned port = 1; port <= node.port_count(); ++port) {
    const auto& peer = node.ports[port].peer;
    cc::port_bit(port).set(mask, peer && !subnet[peer->node].is_switch());
  }
  return mask;
}

wire::Mad switch_congestion_request(const CongestionOptions& options, const cc::PortMask& victims) {
  using namespace cc::switch_setting;
  const CongestionOptions::Switches& setting = options.switches;
  wire::Mad request = congestion_request(kId, options);
  const wire::Bytes data = cc::data(request);
  kControlMap.set(data, setting.control_map);
  std::ranges::copy(victims, &data[kVictimMaskOffset]);
  std::ranges::copy(setting.credit_mask, &data[kCreditMaskOffset]);
  kThreshold.set(data, setting.threshold.value_or(0));
  kPacketSize.set(data, setting.packet_size);
  kStarvationThreshold.set(data, setting.starvation_threshold);
  kStarvationDelay.set(data, setting.starvation_delay);
  kMarkingRate.set(data, setting.marking_rate.value_or(0));
  return request;
}

wire::Mad adapter_congestion_request(const CongestionOptions& options) {
  using namespace cc::adapter_setting;
  wire::Mad request = congestion_request(kId, options);
  kPortControl.set(cc::data(request), options.port_control);
  kControlMap.set(cc::data(request), options.level_map);
  wire::Bytes entry = cc::data(request).subspan(kEntriesOffset);
  for (const CongestionOptions::Level& level : options.levels) {
    kTimer.set(entry, level.timer.value_or(0));
    kIncrease.set(entry, level.increase.value_or(0));
    kTrigger.set(entry, level.trigger);
    kMinimum.set(entry, level.minimum);
    entry = entry.subspan(kEntryBytes);
  }
  return request;
}

std::deque<wire::Mad> adapter_congestion_requests(const CongestionOptions& options) {
  using namespace cc::control_table;
  std::deque<wire::Mad> requests{adapter_congestion_request(options)};
  const auto table = options.table.value_or(std::vector<std::uint16_t>{});
  const auto size = static_cast<unsigned>(table.size());
  const unsigned limit = std::max(size, 1U) - 1;
  for (unsigned first = 0; first <= limit; first += kBlockEntries) {
    wire::Mad& request = requests.emplace_back(congestion_request(kId, options));
    wire::mad::kModifier.set(request, first / kBlockEntries);
    kLimit.set(cc::data(request), limit);
    // OpenSM takes a table of one entry for none.
    for (unsigned i = 0; limit != 0 && i < kBlockEntries && first + i < size; ++i) {
      kEntry[i].set(cc::data(request), table[first + i]);
    }
  }
  return requests;
}

// One after the other, so that a node without the agent costs one wait and one warning.
void send_in_turn(SmpQueue& queue, const Subnet& subnet, PortRef port,
                  std::deque<wire::Mad> requests, WarningLog& warnings) {
  const wire::Mad first = requests.front();
  requests.pop_front();
  queue.submit_to(
      subnet[port].lid, first, [&, port, rest = std::move(requests)](const wire::Mad* reply) {
        if (reply == nullptr) {
          warnings.add(
              fmt::format("{} did not answer its congestion settings: it has no such agent or "
                          "another CC_Key, or SL0 does not reach it",
                          subnet.name(port)));
        } else if (!succeeded(reply)) {
          warnings.add(fmt::format("{} refused its congestion settings with status {:#x}",
                                   subnet.name(port), raw(wire::mad::kStatus.get(*reply))));
        } else if (!rest.empty()) {
          send_in_turn(queue, subnet, port, rest, warnings);
        }
      });
}

}  // namespace

void program_congestion(SmpQueue& queue, const Subnet& subnet, NodeIndex node,
                        const CongestionOptions& options, WarningLog& warnings) {
  const Node& found = subnet[node];
  if (found.is_switch()) {
    const bool has_new_link = std::ranges::any_of(
        found.ports, [](const Port& port) { return port.peer && !port.holds_qos; });
    const auto& mask = options.switches.victim_mask;
    if (found.ports[0].is_end_port() && (!found.ports[0].holds_qos || (has_new_link && !mask))) {
      send_in_turn(queue, subnet, {node, kManagementPort},
                   {switch_congestion_request(fit_to_subnet(options, subnet),
                                              mask.value_or(ports_facing_hosts(subnet, found)))},
                   warnings);
    }
    return;
  }
  for (unsigned number = 1; found.type == NodeType::kAdapter && number <= found.port_count();
       ++number) {
    const Port& port = found.ports[number];
    if (port.is_end_port() && port.state() == PortState::kActive && !port.holds_qos) {
      send_in_turn(queue, subnet, {node, static_cast<PortNumber>(number)},
                   adapter_congestion_requests(fit_to_subnet(options, subnet)), warnings);
    }
  }
}

}  // namespace verbena::sm
