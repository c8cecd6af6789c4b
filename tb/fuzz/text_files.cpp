#include <sstream>

#include "fuzz.hpp"
#include "verbena/cosim/formats/generators.hpp"
#include "verbena/cosim/formats/node_name_map_reader.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/formats/routes_reader.hpp"
#include "verbena/cosim/formats/topology_reader.hpp"
#include "verbena/cosim/formats/topology_writer.hpp"
#include "verbena/host/qos/manager_files.hpp"
#include "verbena/host/sm/policy/subnet_policy.hpp"

namespace verbena::fuzz {
namespace {

formats::Topology topology_from(std::string_view text) {
  Warnings warnings;
  return formats::read_topology({"input", std::string(text)}, {}, warnings);
}

std::string text_of(const formats::Topology& fabric) {
  std::ostringstream text;
  formats::write_topology(fabric, text);
  return text.str();
}

// A switch, whose port n has a host with the port GUID 0x10 + n.
sm::Subnet two_ports() {
  sm::Subnet subnet;
  const sm::NodeIndex hub = subnet.add(NodeType::kSwitch, Guid{1}, 2);
  subnet[hub].ports[0].guid = Guid{1};
  for (std::uint8_t number = 1; number <= 2; ++number) {
    const sm::NodeIndex host = subnet.add(NodeType::kAdapter, Guid{0x100U + number}, 1);
    subnet[host].description = "h" + std::to_string(number);
    subnet[host].ports[1].guid = Guid{0x10U + number};
    subnet.connect({host, PortNumber{1}}, {hub, PortNumber{number}});
  }
  subnet.manager = {hub, kManagementPort};
  return subnet;
}

}  // namespace

// What is read can be written, and that reads as the same fabric.
void topology(std::string_view input) {
  formats::Topology fabric;
  try {
    fabric = topology_from(input);
  } catch (const InputError&) {
    return;
  }
  const formats::Topology again = topology_from(text_of(fabric));
  require(again.nodes.size() == fabric.nodes.size(), "a written topology keeps its nodes");
  require(again.links().size() == fabric.links().size(), "a written topology keeps its cables");
}

void routes(std::string_view input) {
  static const formats::Topology ring =
      formats::generate_topology("ring:switches=3,hosts=1", {}, {});
  std::vector<sm::LoadedTable> tables;
  try {
    Warnings warnings;
    tables = formats::read_routes({"input", std::string(input)}, ring, warnings);
  } catch (const InputError&) {
    return;
  }
  for (const auto& [guid, its_routes] : tables) {
    const auto node = std::ranges::find(ring.nodes, guid, &formats::Node::guid);
    require(node != ring.nodes.end(), "a table is for a node of the topology");
    for (const auto& route : its_routes) {
      require(route.lid <= kLastUnicastLid && raw(route.port) <= node->port_count(),
              "a route fits its switch");
    }
  }
}

void name_map(std::string_view input) {
  formats::Topology ring = formats::generate_topology("ring:switches=3,hosts=1", {}, {});
  try {
    Warnings warnings;
    formats::apply_node_name_map({"input", std::string(input)}, ring, warnings);
  } catch (const InputError&) {
    return;
  }
  const formats::NodeNames lookup(ring);
  for (const formats::NodeIndex host : ring.hosts()) {
    require(lookup.find_one(ring[host].name) == host, "a renamed host answers to its name");
    require(ring.server_of(host) != nullptr, "a renamed host is in a server");
  }
}

// The pieces are a policy, a partitions.conf and an opensm.conf.
void qos(std::string_view input) {
  static const sm::Subnet subnet = two_ports();
  const std::vector<std::string_view> pieces = pieces_of(input);
  sm::Options options;
  for (std::size_t i = 0; i < std::min<std::size_t>(pieces.size(), 3); ++i) {
    try {
      qos::ManagerFiles files;
      std::array{&files.qos_policy, &files.partitions, &files.config}[i]->emplace(
          "input", std::string(pieces[i]));
      Warnings warnings;
      qos::read_manager_files(files, options, warnings);
    } catch (const InputError&) {
      // The others still count.
    }
  }
  const sm::SubnetPolicy policy(subnet, options);
  const sm::PortRef from{sm::NodeIndex{1}, PortNumber{1}};
  const sm::PortRef to{sm::NodeIndex{2}, PortNumber{1}};
  require(raw(policy.service({from, to}).sl) < kServiceLevels, "a path has an SL");
  if (policy.has_qos()) {
    policy.arbitration(from);
    policy.sl2vl({sm::NodeIndex{0}, PortNumber{1}}, PortNumber{2});
  }
}

}  // namespace verbena::fuzz
