#include "verbena/cosim/formats/topology_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>
#include <unordered_set>

#include "verbena/cosim/formats/servers.hpp"
#include "verbena/cosim/formats/topology_builder.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

// NodeDescription's size, and ibsim's limit on an id. It also keeps a line within ibsim's 255.
constexpr std::size_t kLongestText = 64;

bool is_writable_id(const std::string& id) {
  return !id.empty() && id.size() < kLongestText &&
         id.find_first_of("\"#@[") == std::string::npos &&
         std::ranges::none_of(id, text::is_control);
}

std::vector<std::string> writable_ids(const Topology& topology) {
  std::unordered_set<std::string> taken;
  for (const Node& node : topology.nodes) {
    taken.insert(node.id);
  }
  std::vector<std::string> ids;
  for (const Node& node : topology.nodes) {
    std::string id = node.id;
    if (!is_writable_id(id)) {
      id = dump_id(node.type, node.guid);
      while (!taken.insert(id).second) {
        id += '_';
      }
    }
    ids.push_back(id);
  }
  return ids;
}

std::string cut(const std::string& text, std::size_t most) {
  std::size_t length = std::min(text.size(), most);
  while (length > 0 && (text[length] & 0xC0) == 0x80) {  // inside a UTF-8 character
    --length;
  }
  return text.substr(0, length);
}

// Cutting off the device names would dissolve a server, and cutting its name could merge it with
// another. So the end of a long server name gives way to the GUID of its first adapter.
std::string fitting_description(const Topology& topology, NodeIndex node) {
  const auto is_too_long = [&](NodeIndex adapter) {
    return topology[adapter].description.size() > kLongestText;
  };
  const Server* server = topology.server_of(node);
  if (server == nullptr || server->adapters.size() == 1 ||
      std::ranges::none_of(server->adapters, is_too_long)) {
    return cut(topology[node].description, kLongestText);
  }
  return cut(fmt::format("{}-{:x} {}", cut(server->name, kLongestText / 2),
                         raw(topology[server->adapters.front()].guid),
                         AdapterDescription::parse(topology[node].description).value().device),
             kLongestText);
}

std::string writable_description(const Topology& topology, NodeIndex node) {
  std::string description = fitting_description(topology, node);
  std::ranges::replace(description, '"', '\'');
  std::ranges::replace_if(description, text::is_control, ' ');
  return description;
}

void write_header(const Topology& topology, NodeIndex index, const std::string& id,
                  std::ostream& out) {
  const Node& node = topology[index];
  out << fmt::format("\nvendid={:#x}\ndevid={:#x}\nsysimgguid={:#x}\n", node.vendor_id,
                     node.device_id, raw(node.system_guid));
  const std::string names = fmt::format("{} \"{}\"\t\t# \"{}\"", node.port_count(), id,
                                        writable_description(topology, index));
  if (node.is_switch()) {
    const Port& port0 = node.ports[0];
    out << fmt::format("switchguid={:#x}({:x})\nSwitch\t{} {} port 0 lid {} lmc {}\n",
                       raw(node.guid), raw(port0.guid), names,
                       node.enhanced_port0 ? "enhanced" : "base", raw(port0.lid), port0.lmc);
  } else if (node.type == NodeType::kRouter) {
    out << fmt::format("rtguid={:#x}\nRt\t{}\n", raw(node.guid), names);
  } else {
    out << fmt::format("caguid={:#x}\nCa\t{}\n", raw(node.guid), names);
  }
}

// On a router's lines ibsim does not read the rate by name, only as masks.
std::string rate_masks(LinkRate rate) {
  return fmt::format(" w={} s={} e={}", width_bit(rate.width),
                     speed_bit(std::min(rate.speed, LaneSpeed::kQdr)),
                     speed_bit(std::min(rate.speed, LaneSpeed::kNdr)) >> raw(LaneSpeed::kFdr));
}

void write_cable(const Topology& topology, PortRef end, const std::vector<std::string>& ids,
                 std::ostream& out) {
  const auto guid_of = [&](PortRef ref) {
    return topology[ref.node].is_switch() ? "" : fmt::format("({:x}) ", raw(topology[ref].guid));
  };
  const Port& port = topology[end];
  const PortRef far = *port.peer;
  const LinkRate rate = topology.link_rate(end);
  const Node& peer = topology[far.node];
  const std::string own_lid =
      topology[end.node].is_switch() ? "" : fmt::format("lid {} lmc {} ", raw(port.lid), port.lmc);
  std::string description = writable_description(topology, far.node);
  std::ranges::replace(description, '=', '-');  // ibsim takes it for an option, even in a comment
  out << fmt::format("[{}]{}\t\"{}\"[{}]{}\t\t# {}\"{}\" lid {} {}{}\n", raw(end.port),
                     guid_of(end), ids[raw(far.node)], raw(far.port), guid_of(far), own_lid,
                     description, raw(peer.is_switch() ? peer.ports[0].lid : topology[far].lid),
                     to_string(rate),
                     topology[end.node].type == NodeType::kRouter ? rate_masks(rate) : "");
}

}  // namespace

void write_topology(const Topology& topology, std::ostream& out) {
  const std::vector<std::string> ids = writable_ids(topology);
  out << "#\n# Topology file: written by Verbena\n#\n";
  for (std::uint32_t index = 0; index < topology.nodes.size(); ++index) {
    const Node& node = topology.nodes[index];
    write_header(topology, NodeIndex{index}, ids[index], out);
    for (unsigned port = 1; port <= node.port_count(); ++port) {
      if (node.ports[port].peer) {
        write_cable(topology, {NodeIndex{index}, static_cast<PortNumber>(port)}, ids, out);
      }
    }
  }
}

}  // namespace verbena::formats
