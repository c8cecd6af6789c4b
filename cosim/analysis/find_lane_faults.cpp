#include <fmt/format.h>

#include <map>
#include <set>

#include "verbena/cosim/analysis/findings.hpp"
#include "verbena/cosim/analysis/port_tables.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::platform {
namespace {

using namespace regs::port;
using blocks::mask_of;
using blocks::VlArbiter;
using blocks::VlMask;

// The ports and flows that share one cause.
struct Victims {
  std::vector<PortRef> ports;
  std::set<std::string> flows;

  report::Finding finding(const Platform& platform, const char* kind, std::string_view cause,
                          std::string_view effect) const {
    return {.kind = kind,
            .text = fmt::format("At {}, {}, so {} {}.",
                                report::listed(port_names(platform.topology(), ports)), cause,
                                flows.empty() ? "the traffic that waits there, which is no flow's,"
                                              : report::flows_named({flows.begin(), flows.end()}),
                                effect),
            .ports = ports,
            .flows = {flows.begin(), flows.end()}};
  }
};

VlMask weighted_vls(const std::vector<sm::ArbitrationEntry>& table) {
  VlMask vls = 0;
  for (const auto& [vl, weight] : table) {
    vls |= weight > 0 ? mask_of(vl) : VlMask{};
  }
  return vls;
}

// Why a VL that has packets waiting is not served, if its port's tables are to blame.
std::optional<std::string> starvation(const Platform& platform, const report::PortResult& port,
                                      Vl vl) {
  const sm::PortQos tables = read_arbitration(platform, port.port);
  const VlMask low = weighted_vls(tables.low);
  const VlMask high = weighted_vls(tables.high);
  if (((low | high) & mask_of(vl)) == 0) {
    return fmt::format("VL{} has weight 0 in both arbitration tables", raw(vl));
  }
  const link::Port& state = platform.port(port.port);
  if ((high & mask_of(vl)) == 0 && port.bytes > 0 && tables.high_limit == VlArbiter::kNoHighLimit &&
      state.credits(vl) >= blocks_for(state.egress().lanes()[raw(vl)].front().bytes)) {
    return fmt::format(
        "VL{} is only in the low-priority table and a high limit of 255 never lets that send while "
        "the high one has traffic",
        raw(vl));
  }
  return std::nullopt;
}

// Why the port discards this SL from some input, if it does.
std::optional<std::string> lack_of_vl(const Platform& platform, PortRef port, Sl sl) {
  const formats::Node& node = platform.topology()[port.node];
  const unsigned operational = count_of(platform.peek<LinkControl>(port).vls);
  for (unsigned input = 0; input <= (node.is_switch() ? node.port_count() : 0); ++input) {
    if (const unsigned vl = raw(read_sl2vl(platform, static_cast<PortNumber>(input), port, sl));
        vl >= operational) {
      return fmt::format("SL{} maps to VL{}, which carries no data there", raw(sl), vl);
    }
  }
  return std::nullopt;
}

}  // namespace

Findings find_lane_faults(const Platform& platform, const Flows& flows,
                          std::span<const report::PortResult> ports) {
  std::map<Sl, std::set<std::string>> flows_by_sl;
  for (const Flows::Flow& flow : flows.all()) {
    for (const Sl sl : flow.service_levels()) {
      flows_by_sl[sl].insert(flow.spec.name);
    }
  }
  std::map<std::string, Victims> starved;
  std::map<std::string, Victims> discarded;
  for (const report::PortResult& port : ports) {
    for (std::uint8_t vl = 0;
         const link::OutputLane& lane : platform.port(port.port).egress().lanes()) {
      const bool idle = !lane.empty() && port.vl_bytes[vl] == 0;
      if (const auto cause = idle ? starvation(platform, port, Vl{vl}) : std::nullopt) {
        Victims& victims = starved[*cause];
        victims.ports.push_back(port.port);
        lane.for_each([&](const sim::Packet& packet) {
          if (packet.carries_data() && packet.tag != kNoTag) {
            victims.flows.insert(flows.flow_of(packet.tag).spec.name);
          }
        });
      }
      ++vl;
    }
    for (const auto& [sl, names] : flows_by_sl) {
      if (const auto cause =
              port.discards > 0 ? lack_of_vl(platform, port.port, sl) : std::nullopt) {
        discarded[*cause].ports.push_back(port.port);
        discarded[*cause].flows = names;
      }
    }
  }

  Findings findings;
  for (const auto& [cause, victims] : starved) {
    findings.push_back(victims.finding(platform, "starved-vl", cause, "cannot pass"));
  }
  for (const auto& [cause, victims] : discarded) {
    findings.push_back(victims.finding(platform, "unreachable", cause, "lost packets"));
  }
  return findings;
}

}  // namespace verbena::platform
