#include "verbena/cosim/control/ibsim_reports.hpp"

#include <fmt/core.h>

#include "verbena/cosim/analysis/route_walker.hpp"
#include "verbena/firmware/regs/forwarding.hpp"

namespace verbena::live {
namespace {

using formats::NodeIndex;
using formats::PortRef;
using platform::Platform;
using namespace regs::port;

std::string dump_table(const std::vector<std::uint8_t>& table) {
  constexpr std::size_t kEntriesInALine = 16;
  std::string text = fmt::format("#\tlinearcap {} FDBtop {}\n",
                                 regs::forwarding::LinearTable::kPlace.size, table.size() - 1);
  for (std::size_t first = 0; first < table.size(); first += kEntriesInALine) {
    const std::size_t end = std::min(first + kEntriesInALine, table.size());
    text += fmt::format("#\tForwarding table {}-{}:", first, end - 1);
    for (std::size_t lid = first; lid < end; ++lid) {
      text += fmt::format(" [{}]{:X}", lid, table[lid]);
    }
    text += '\n';
  }
  return text;
}

std::string dump_port(const Platform& platform, PortRef port) {
  constexpr std::array kStates{"-", "Down", "Init", "Armed", "Active"};
  constexpr std::array kPhysicalStates{"-", "Sleep", "Polling", "Disabled", "Training", "LinkUp"};
  constexpr std::array kSpeeds{" 2.5G", " 5.0G", "10.0G", " FDR10", " 14G",
                               " 25G",  "50G",   "100G",  "200G"};
  const bool is_port0 = port.port == kManagementPort;
  const auto peer = is_port0 ? std::nullopt : platform.peer(port);
  std::string text =
      fmt::format("{:x}\t[{}]\t", raw(platform.peek<PortGuid>(port).value), raw(port.port));
  if (peer || is_port0) {
    text += fmt::format("\"{}\"[{}]", peer ? platform.topology()[peer->node].id : "Sma Port",
                        peer ? raw(peer->port) : 0);
  }
  text += peer || is_port0 ? "\t" : "\t\t";
  if (is_port0 || !platform.topology()[port.node].is_switch()) {
    const auto address = platform.peek<Address>(port);
    text += fmt::format(" lid {} lmc {}", raw(address.lid), address.lmc);
  }
  const auto link = platform.peek<PhyStatus>(port);
  text += fmt::format(" {:2}x {} {}/{}", raw(link.width), kSpeeds.at(raw(link.speed)),
                      kStates.at(raw(platform.peek<LinkControl>(port).state)),
                      kPhysicalStates.at(raw(link.state)));
  if (const link::Noise noise = is_port0 ? link::Noise{} : platform.noise(port);
      noise.mad_loss > 0) {
    text += fmt::format("\t# err_rate {:g}", noise.mad_loss * 100);
    text += noise.attribute ? fmt::format("\t# err_attr {}", raw(*noise.attribute)) : "";
  }
  return text + '\n';
}

PortRef owner_of(const Platform& platform, Lid lid, const Origin& origin) {
  const formats::Topology& topology = platform.topology();
  for (std::uint32_t index = 0; is_unicast(lid) && index < topology.nodes.size(); ++index) {
    formats::Place end_ports{NodeIndex{index}};
    if (topology[end_ports.node].is_switch()) {
      end_ports.port = kManagementPort;
    }
    for (const PortRef port : topology.ports_of(end_ports)) {
      if (platform.port(port).has_lid(lid)) {
        return port;
      }
    }
  }
  throw InputError(origin, fmt::format("no port has LID {}", raw(lid)));
}

}  // namespace

std::string dump_node(const Platform& platform, NodeIndex node) {
  const formats::Node& known = platform.topology()[node];
  const char* type = known.type == NodeType::kRouter ? "Router" : "Ca";
  std::string text = fmt::format("\n{} {} \"{}\"\tnodeguid {:x}\tsysimgguid {:x}\n",
                                 known.is_switch() ? "Switch" : type, known.port_count(), known.id,
                                 raw(platform.peek<regs::node::NodeGuid>({node}).value),
                                 raw(platform.peek<regs::node::SystemGuid>({node}).value));
  if (known.is_switch()) {
    text += dump_table(read_linear_table(platform, node)) +
            dump_port(platform, {node, kManagementPort});
  }
  for (const PortRef port : platform.topology().ports_of({node})) {
    text += dump_port(platform, port);
  }
  return text;
}

std::string trace_route(const Platform& platform, Lid from, Lid to, const Origin& origin) {
  const formats::Topology& topology = platform.topology();
  const PortRef destination = owner_of(platform, to, origin);
  PortRef at = owner_of(platform, from, origin);
  std::string text = fmt::format("From node \"{}\" port {} lid {}\n", topology[at.node].id,
                                 raw(at.port), raw(from));
  const auto leave_by = [&](PortRef out) {
    at = *platform.peer(out);
    text += fmt::format("[{}] -> \"{}\"[{}]\n", raw(out.port), topology[at.node].id, raw(at.port));
  };
  if (at != destination) {
    if (!topology[at.node].is_switch() && platform.peer(at) &&
        platform.port(at).state() == PortState::kActive) {
      leave_by(at);
    }
    platform::RouteWalker walker(platform);
    const platform::Route& route = walker.follow(at, to);
    for (const platform::Crossing& crossing : route.crossings) {
      leave_by(crossing.output);
    }
    using enum platform::Route::Outcome;
    if (route.outcome != kArrives || at.node != destination.node) {
      throw InputError(origin, fmt::format("the route to LID {} {} {}", raw(to),
                                           route.outcome == kLoop ? "loops through" : "ends at",
                                           topology[at.node].name));
    }
  }
  return text + fmt::format("To node \"{}\" port {} lid {}\n", topology[at.node].id, raw(at.port),
                            raw(to));
}

}  // namespace verbena::live
