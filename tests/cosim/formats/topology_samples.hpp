#pragma once

#include <map>
#include <random>
#include <sstream>

#include "host/text/checks.hpp"
#include "support/corpus.hpp"
#include "verbena/cosim/formats/generators.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/formats/routes_reader.hpp"
#include "verbena/cosim/formats/topology_builder.hpp"
#include "verbena/cosim/formats/topology_reader.hpp"
#include "verbena/cosim/formats/topology_writer.hpp"

// Sample files, and descriptions of a topology that tests can compare.
namespace verbena::formats::samples {

inline constexpr const char* kDump = R"(Chassis 1 (guid 0xa0)
vendid=0x8f1
devid=0x5a06
sysimgguid=0xa0 # Chassis 1
switchguid=0xa1(a2) # Line 1
Switch 4 "S-00000000000000a1" # "rack:1 "top" # lid 9" enhanced port 0 lid 6 lmc 0
[1][ext 7] "H-00000000000000b0"[2](b7) # "node HCA-1" lid 4 4xFDR10 s=4 w=2 v=4
[2] "R-00000000000000c0"[1](c1) # "gateway" lid 65535 12x???
[4] "H-00000000000000d0"[1](d0) # "node Aggregation Node" lid 9 2xXDR

caguid=0xb0
Ca 2 "H-00000000000000b0" # "node HCA-1"
[2](b7) "S-00000000000000a1"[1][ext 7] # lid 4 lmc 1 "top" lid 6 1xFDR10 s=4 w=1 v=4

rtguid=0xc0
Rt 1 "R-00000000000000c0" # "gateway"
[1](c1) "S-00000000000000a1"[2] # lid 65535 lmc 0 "top" lid 6 ??EDR

Ca 1 "H-00000000000000d0" # "node Aggregation Node"
[1](d0) "S-00000000000000a1"[4] # lid 9 lmc 0 "top" lid 6 2xXDR
)";

inline Topology read(const TextFile& file) {
  Warnings warnings;
  Topology topology = read_topology(file, {}, warnings);
  BOOST_TEST(warnings.empty(), warnings.size() << " warnings in " << file.name());
  return topology;
}

inline Topology parse(const std::string& content) {
  return read(TextFile("t", content));
}

inline Topology corpus(const std::string& name) {
  return read(TextFile::read(test::corpus_file("fabrics/" + name)));
}

inline Warnings warnings_of(const std::string& content) {
  Warnings warnings;
  read_topology(TextFile("t", content), {}, warnings);
  return warnings;
}

inline Topology generate(const char* spec) {
  return generate_topology(spec, {}, {"g"});
}

// Switches, adapters, and links by rate.
inline std::string census(const Topology& topology) {
  std::map<std::string, int> links;
  for (const PortRef end : topology.links()) {
    ++links[to_string(topology.link_rate(end))];
  }
  std::ostringstream out;
  out << topology.count(NodeType::kSwitch) << ' ' << topology.count(NodeType::kAdapter);
  for (const auto& [rate, count] : links) {
    out << ' ' << rate << '=' << count;
  }
  return out.str();
}

// All that a file can say, less ids and descriptions.
inline std::string facts(const Topology& topology) {
  std::ostringstream out;
  for (const Node& node : topology.nodes) {
    out << '\n'
        << +raw(node.type) << ' ' << raw(node.guid) << ' ' << raw(node.system_guid) << ' '
        << node.vendor_id << ' ' << node.device_id << ' ' << node.enhanced_port0;
    for (const Port& port : node.ports) {
      out << '|' << raw(port.guid) << ' ' << raw(port.lid) << ' ' << +port.lmc;
      if (port.peer) {
        out << ' ' << raw(port.peer->node) << ':' << +raw(port.peer->port) << to_string(port.rate);
      }
    }
  }
  return out.str();
}

inline std::string peer_of(const Topology& topology, const char* port) {
  return topology.port_name(topology[NodeNames(topology).port(port, {})].peer.value());
}

// Adapters a0, a1... on one switch.
inline Topology described(const std::vector<std::string>& descriptions) {
  std::ostringstream out;
  out << "Switch 36 \"top\"\n";
  for (std::size_t i = 0; i < descriptions.size(); ++i) {
    out << "Hca 1 \"a" << i << "\" # \"" << descriptions[i] << "\"\n[1] \"top\"[" << i + 1 << "]\n";
  }
  return parse(out.str());
}

inline std::string servers_of(const Topology& topology) {
  std::string text;
  for (const Server& server : topology.servers) {
    text += server.name + '=';
    for (const NodeIndex adapter : server.adapters) {
      text += topology[adapter].id + ',';
    }
    text += ' ';
  }
  return text;
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

inline Topology random_topology(std::mt19937_64& random) {
  const std::array<std::string, 6> texts{"plain",      "a \"b\"[1]", "x # lid 7 w=1",
                                         "two\nlines", "@",          std::string(200, 'z')};
  Warnings warnings;
  TopologyBuilder builder({"random"}, {}, warnings);
  std::vector<std::string> ids;
  std::vector<std::pair<std::uint32_t, unsigned>> ports;
  const auto count = static_cast<std::uint32_t>(2 + random() % 20);
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto type = static_cast<NodeType>(1 + random() % 3);
    const auto port_count = static_cast<unsigned>(1 + random() % 12);
    ids.push_back(texts[random() % texts.size()] + std::to_string(i));
    builder.add_node({.type = type,
                      .id = ids.back(),
                      .port_count = port_count,
                      .description = texts[random() % texts.size()],
                      .guid = Guid{random() % 2 * random()},
                      .device_id = static_cast<std::uint16_t>(random()),
                      .enhanced_port0 = type == NodeType::kSwitch && random() % 2 == 0});
    if (type == NodeType::kSwitch) {
      builder.set_address(NodeIndex{i}, 0, {Guid{random()}, std::uint64_t{4} * i, random() % 3},
                          {});
    }
    for (unsigned port = 1; port <= port_count; ++port) {
      ports.emplace_back(i, port);
    }
  }
  std::ranges::shuffle(ports, random);
  for (std::size_t i = 0; i <= ports.size() / 2; i += 2) {
    builder.add_cable({.node = NodeIndex{ports[i].first},
                       .port = ports[i].second,
                       .peer_id = ids[ports[i + 1].first],
                       .peer_port = ports[i + 1].second,
                       .width = kLinkWidths[random() % kLinkWidths.size()],
                       .speed = static_cast<LaneSpeed>(random() % kLaneSpeeds.size())});
  }
  return std::move(builder).finish();
}

}  // namespace verbena::formats::samples
