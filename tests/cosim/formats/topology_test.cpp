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

using namespace verbena;
using namespace verbena::formats;
using test::check_error;
using test::check_one_warning;

namespace {

constexpr const char* kDump = R"(Chassis 1 (guid 0xa0)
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

Topology read(const TextFile& file) {
  Warnings warnings;
  Topology topology = read_topology(file, {}, warnings);
  BOOST_TEST(warnings.empty(), warnings.size() << " warnings in " << file.name());
  return topology;
}

Topology parse(const std::string& content) {
  return read(TextFile("t", content));
}

Topology corpus(const std::string& name) {
  return read(TextFile::read(test::corpus_file("fabrics/" + name)));
}

Warnings warnings_of(const std::string& content) {
  Warnings warnings;
  read_topology(TextFile("t", content), {}, warnings);
  return warnings;
}

Topology generate(const char* spec) {
  return generate_topology(spec, {}, {"g"});
}

// Switches, adapters, and links by rate.
std::string census(const Topology& topology) {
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
std::string facts(const Topology& topology) {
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

std::string peer_of(const Topology& topology, const char* port) {
  return topology.port_name(topology[NodeNames(topology).port(port, {})].peer.value());
}

// Adapters a0, a1... on one switch.
Topology described(const std::vector<std::string>& descriptions) {
  std::ostringstream out;
  out << "Switch 36 \"top\"\n";
  for (std::size_t i = 0; i < descriptions.size(); ++i) {
    out << "Hca 1 \"a" << i << "\" # \"" << descriptions[i] << "\"\n[1] \"top\"[" << i + 1 << "]\n";
  }
  return parse(out.str());
}

std::string servers_of(const Topology& topology) {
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

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

Topology random_topology(std::mt19937_64& random) {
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

}  // namespace

BOOST_AUTO_TEST_CASE(real_fabrics_have_their_counts_and_speeds) {
  BOOST_TEST(census(corpus("topograph-ndr.topo")) == "40 582 4xNDR=1114");
  BOOST_TEST(corpus("topograph-ndr.topo").hosts().size() == 542U);
  BOOST_TEST(census(corpus("ufm-hdr-director-putty.topo")) == "400 2328 4xEDR=4 4xHDR=8719");
  BOOST_TEST(census(corpus("hwloc-plafrim.topo")) == "9 125 4xDDR=32 4xQDR=163 4xSDR=6");
  BOOST_TEST(census(corpus("loginoff.topo")) == "8 144 4xFDR10=47 4xQDR=145");
  BOOST_TEST(census(corpus("ibtopotool-nvidia.topo")) == "2 6 4xEDR=4 4xFDR=3 4xQDR=2 4xSDR=1");
  BOOST_TEST(census(corpus("manpage-2007-grouped.topo")) == "2 4 1xSDR=2 4xSDR=5");
  BOOST_TEST(census(corpus("ibsim-2sw2path4hca2port.net")) == "2 2 4xQDR=6");
  check_error([] { corpus("topograph-truncated.topo"); },
              test::corpus_file("fabrics/topograph-truncated.topo:10"), "looks cut short");
}

BOOST_AUTO_TEST_CASE(real_routes_load_in_all_three_formats) {
  const auto count_routes = [](const std::string& fabric, const std::string& format) {
    Warnings warnings;
    std::size_t routes = 0;
    const TextFile file = TextFile::read(test::corpus_file("fabrics/" + fabric + format));
    for (const auto& table : read_routes(file, corpus(fabric + ".topo"), warnings)) {
      routes += std::ranges::count_if(table.routes, [](auto r) { return r.destination != Guid{}; });
    }
    BOOST_TEST(warnings.empty());
    return routes;
  };
  BOOST_TEST(count_routes("hwloc-plafrim", ".ibroute") == 1206U);
  BOOST_TEST(count_routes("ibtopotool-nvidia", ".dump_fts") == 16U);
  BOOST_TEST(count_routes("ibtopotool-nvidia", ".lfts.dump") == 16U);
}

BOOST_AUTO_TEST_CASE(a_dump_keeps_its_identities) {
  const Topology topology = parse(kDump);
  BOOST_TEST(census(topology) == "1 2 12xEDR=1 1xFDR10=1 2xXDR=1");
  const Node& top = topology.nodes[0];
  BOOST_TEST(top.description == R"(rack:1 "top" # lid 9)");
  BOOST_CHECK(top.guid == Guid{0xa1} && top.system_guid == Guid{0xa0} && top.enhanced_port0);
  BOOST_CHECK(top.vendor_id == 0x8f1 && top.device_id == 0x5a06);
  BOOST_CHECK(top.ports[0].lid == Lid{6} && top.ports[3].guid == Guid{0xa2});
  BOOST_TEST(to_string(top.ports[1].rate) == "4xFDR10");
  const Port& port = topology.nodes[1].ports[2];
  BOOST_CHECK(port.guid == Guid{0xb7} && port.lid == Lid{4} && port.lmc == 1);
  BOOST_CHECK(topology.nodes[1].first_cabled_port() == PortNumber{2});
  BOOST_CHECK(topology.nodes[2].type == NodeType::kRouter);
  BOOST_CHECK(topology.nodes[2].ports[1].lid == kNoLid);
  BOOST_CHECK(topology.nodes[3].guid == Guid{0xd0});
  BOOST_CHECK(topology.hosts() == std::vector{NodeIndex{1}});
}

BOOST_AUTO_TEST_CASE(terminal_text_changes_nothing) {
  const std::string noise =
      "\n[root@ufm ~]# ibnetdiscover\n[1]+  Done\n[2] 4711\n[  12.5] mlx5: link up\n"
      "Cannot open \"x\"\nSwitch01 [master] # \nSwitch [standalone] # \nTERM=xterm\n\n";
  const std::string noisy = noise + replaced(kDump, "\n\n", noise) + noise;
  for (const std::string& variant :
       {replaced(kDump, "\n", "\r\n"), "\xEF\xBB\xBF" + std::string(kDump), noisy,
        replaced(kDump, "\n[", "\n\x1b[K["),
        replaced(replaced(replaced(kDump, "Switch ", "Switch"), "] \"", "]\""), " # \"", "# \"")}) {
    BOOST_TEST(facts(parse(variant)) == facts(parse(kDump)));
  }
}

BOOST_AUTO_TEST_CASE(ibsim_rates_are_masks) {
  const auto rate = [](const std::string& before, const std::string& options) {
    const Topology topology =
        parse(before + "\nHca 1 \"a\"\n[1] \"b\"" + options + "\nHca 1 \"b\"");
    return to_string(topology.link_rate(topology.links().at(0)));
  };
  BOOST_TEST(rate("", "") == "4xQDR");
  BOOST_TEST(rate("", "[1] w=12 s=3") == "12xDDR");
  BOOST_TEST(rate("", " [1] w=17 e=6# 4x later") == "2xHDR");
  BOOST_TEST(rate("width=1\nspeed=1", "[1]") == "1xSDR");
  BOOST_TEST(rate("width=1\nextspeed=1", "[1] w=3 s=0 e=0") == "4xQDR");
  check_one_warning(warnings_of("Hca 2 \"a\"\n[1] \"a\"[2] w=4"), "t:2", "means 8x");
  check_one_warning(warnings_of("Hca 2 \"a\"\n[1] \"a\"[2]\ndo Unlink \"a\""), "t:3", "not run");
}

BOOST_FIXTURE_TEST_CASE(ibsim_includes_and_guid_bases, test::InScratchFolder) {
  write("net/main", "Switch 2 \"s\"\n[1] \"a\"\ninclude \"hosts\"\n");
  write("net/hosts", "hcaguids=0x500\nHca 2 \"a\"\nHca 1 \"b\"\nhcaguids+0x20\nHca 1 \"c\"\n");
  const Topology topology = read(TextFile::read("net/main"));
  BOOST_CHECK(topology.nodes.at(0).guid == Guid{0x200000});
  BOOST_CHECK(topology.nodes.at(1).ports[2].guid == Guid{0x502});
  BOOST_CHECK(topology.nodes.at(2).guid == Guid{0x503} && topology.nodes.at(3).guid == Guid{0x520});
  write("loop", "\ninclude \"loop\"");
  check_error([] { read(TextFile::read("loop")); }, "loop:2", "more than 8 deep");
  check_error([] { parse("include \"absent\""); }, "t:1: absent", "No such file");
}

BOOST_AUTO_TEST_CASE(bad_topologies_give_line_and_cause) {
  const auto refuse = [](const std::string& lines, int line, const std::string& cause) {
    check_error([&] { parse("Hca 2 \"host\"\nSwitch 4 \"sw\"\n" + lines); },
                "t:" + std::to_string(line), cause);
  };
  refuse(R"([1] "hots"[1])", 3, R"(unknown node "hots"; did you mean "host")");
  refuse("[1] \"host\"[1]\n[1] \"host\"[2]", 4, "used twice; it is also listed at t:3");
  refuse("[1] \"host\"[1]\n[2] \"host\"[1]", 4, "port 1 of \"host\" is used twice");
  refuse("[1] \"b\"[1]\nHca 1 \"b\"\n[1] \"sw\"[2]", 3, "disagree");
  refuse(R"([5] "host"[1])", 3, "\"sw\" has no port 5");
  refuse(R"([1] "host"[257])", 3, "\"host\" has no port 257");
  refuse(R"([1] "sw"[1])", 3, "cabled to itself");
  refuse(R"(Switch 255 "big")", 3, "1 to 254");
  refuse(R"(Hca 1 "sw")", 3, "already defined at t:2");
  refuse("caguid=5\nCa 1 \"a\"\ncaguid=5\nCa 1 \"b\"", 6, "GUID 0x5 already belongs");
  refuse("Ca 2 \"a\"\n[1](7) \"sw\"[1]\n[2](7) \"sw\"[2]", 5, "port GUID 0x7");
  refuse(R"(Swtich 8 "a")", 3, "unknown node type");
  refuse(R"(Switch 1 "a" # "a" lid 1 lmc 8)", 3, "LMC 8");
  refuse(R"([1] "host"[1] # "x" lid 1 4xQD)", 3, "unknown link rate");
  refuse(R"([1] "host"[1] w=32)", 3, "from 1 to 31");
  refuse("caguid=0xZ", 3, "caguid must be");
  refuse(R"(@[1] "alias")", 3, "not supported");
  refuse(R"(module="m")", 3, "not supported");
  refuse("", 2, "looks cut short");
  refuse("CA 1 1 0x5 4x QDR - SW 2", 3, "damaged line");
  for (const char* damaged : {"Switch 8", "Switch \"a\"", "Ca 1 \"a\" # \"cut", "[1", "[1] host[1]",
                              "[x] \"host\"[1]", "1] \"host\"[1]", "[1] \"host\"[1] 4x"}) {
    refuse(damaged, 3, "damaged line");
  }
  check_error([] { parse("hello"); }, "t", "holds no nodes");
  check_error([] { parse("[1] \"a\"[1]"); }, "t:1", "must follow");

  std::string crowd;
  for (int i = 0; i < 49152; ++i) {
    crowd += "Hca 1 \"" + std::to_string(i) + "\"\n";
  }
  check_error([&] { parse(crowd); }, "t:49152", "49151 LIDs");
}

BOOST_AUTO_TEST_CASE(incomplete_dumps_are_noticed) {
  const std::string dump = kDump;
  check_error([&] { parse(dump.substr(0, dump.find("rtguid"))); }, "t:8", "may be cut short");
  check_error([&] { parse(dump.substr(0, dump.rfind("[1]"))); }, "t:19", "looks cut short");
  check_one_warning(warnings_of(replaced(dump, "\n[2](b7)", "\n#")), "t:7", "one end only");
  check_one_warning(warnings_of(replaced(dump, "lid 9 lmc", "lid 5 lmc")), "t:20", "LID 5 already");
}

BOOST_AUTO_TEST_CASE(a_port_list_makes_an_adapter_of_each_port) {
  const Topology topology = parse(
      "SW 2 8 0x10 4x ??? 'top # 1'\nSW 2 1 0x10 4x EDR - CA 3 2 0x22 ( 'top # 1' - 'a - b' )\n"
      "CA 3 2 0x22 4x EDR - SW 2 1 0x10 ( 'a - b' - 'top # 1' )\n");
  BOOST_TEST(census(topology) == "1 1 4xEDR=1");
  BOOST_TEST(topology.nodes[0].port_count() == 8U);
  BOOST_TEST(peer_of(topology, "top # 1:1") == "a:2");
  BOOST_CHECK(topology.nodes[1].ports[2].lid == Lid{3});
}

BOOST_AUTO_TEST_CASE(generators_make_their_shapes) {
  BOOST_TEST(census(generate("star:hosts=254")) == "1 254 4xQDR=254");
  BOOST_TEST(census(generate("fat-tree:radix=36,levels=2")) == "54 648 4xQDR=1296");
  BOOST_TEST(census(generate("fat-tree:radix=56,levels=3")) == "3920 43904 4xQDR=131712");
  const Topology tree = generate("fat-tree: levels=3, radix=4");
  BOOST_TEST(tree[tree.hosts().at(11)].name == "h11");
  BOOST_TEST(peer_of(tree, "h11:1") == "leaf5:2");
  BOOST_TEST(peer_of(tree, "leaf5:3") == "spine4:2");
  BOOST_TEST(peer_of(tree, "spine5:3") == "core2:3");
  BOOST_TEST(peer_of(generate("ring:switches=5,hosts=2"), "sw4:3") == "sw0:4");
  // 72 hosts, 6 cables in each of 9 groups, and one for each of the 36 pairs of groups.
  const Topology dragonfly = generate("dragonfly:groups=9,switches=4,hosts=2");
  BOOST_TEST(census(dragonfly) == "36 72 4xQDR=162");
  BOOST_TEST(peer_of(dragonfly, "sw0:6") == "sw7:7");
  BOOST_TEST(census(generate("dragonfly:groups=4,switches=5")) == "20 20 4xQDR=72");

  check_error([] { generate("star:hosts=255"); }, "g", "from 1 to 254");
  check_error([] { generate("star"); }, "g", "needs hosts=");
  check_error([] { generate("star:host=2"); }, "g", "takes hosts");
  check_error([] { generate("fattree:radix=4"); }, "g", "mean \"fat-tree\"");
  check_error([] { generate("fat-tree:radix=5"); }, "g", "even");
  check_error([] { generate("dragonfly:groups=900,switches=2"); }, "g", "452 ports");
  check_error([] { generate("fat-tree:radix=58,levels=3"); }, "g", "49151 LIDs");
  check_error([] { generate("ring:switches=49151,hosts=252"); }, "g", "49151 LIDs");
}

BOOST_AUTO_TEST_CASE(trees_are_oversubscribed_at_their_leaves) {
  BOOST_TEST(census(generate("fat-tree:radix=32,oversubscription=3")) == "40 768 4xQDR=1024");
  BOOST_TEST(census(generate("fat-tree:radix=32,oversubscription=2")) == "42 640 4xQDR=960");
  BOOST_TEST(census(generate("fat-tree:radix=8,levels=3,oversubscription=3")) ==
             "56 192 4xQDR=320");
  BOOST_TEST(peer_of(generate("fat-tree:radix=8,oversubscription=3"), "leaf5:8") == "spine1:6");
  check_error([] { generate("fat-tree:radix=8,oversubscription=0"); }, "g", "from 1 to 7");
  check_error([] { generate("fat-tree:radix=8,oversubscription=8"); }, "g", "from 1 to 7");
  check_error([] { generate("fat-tree:radix=254,oversubscription=253"); }, "g", "49151 LIDs");
}

BOOST_AUTO_TEST_CASE(each_rail_has_its_own_leaves) {
  BOOST_TEST(census(generate("rail:servers=32,rails=8,radix=64")) == "12 256 4xQDR=512");
  BOOST_TEST(census(generate("rail:servers=32,rails=8,radix=64,oversubscription=2")) ==
             "10 256 4xQDR=384");
  BOOST_TEST(census(generate("rail:servers=256,rails=8,radix=64")) == "96 2048 4xQDR=4096");
  const Topology uneven = generate("rail:servers=5,rails=2,radix=8");
  BOOST_TEST(census(uneven) == "7 10 4xQDR=22");
  BOOST_TEST(servers_of(uneven) == "n0=h0,h1, n1=h2,h3, n2=h4,h5, n3=h6,h7, n4=h8,h9, ");
  BOOST_TEST(peer_of(uneven, "h5:1") == "leaf1:3");
  BOOST_TEST(peer_of(uneven, "h8:1") == "leaf2:2");

  check_error([] { generate("rail:servers=4,radix=8"); }, "g", "needs rails=");
  check_error([] { generate("rail:servers=257,rails=8,radix=64"); }, "g", "holds 256 such");
  check_error([] { generate("rail:servers=49151,rails=254,radix=2"); }, "g", "joins at most 2");
  check_error([] { generate("rail:servers=249,rails=254,radix=254,oversubscription=253"); }, "g",
              "49151 LIDs");
}

BOOST_AUTO_TEST_CASE(a_torus_closes_each_of_its_rings) {
  BOOST_TEST(census(generate("torus:dims=4x4x4,hosts=2")) == "64 128 4xQDR=320");
  const Topology torus = generate("torus:dims=3x2");
  BOOST_TEST(peer_of(torus, "sw5:2") == "sw3:3");
  BOOST_TEST(peer_of(torus, "sw5:4") == "sw2:5");
  BOOST_TEST(peer_of(torus, "sw5:5") == "sw2:4");

  check_error([] { generate("torus:hosts=2"); }, "g", "needs dims=");
  for (const char* spec : {"torus:dims=4x", "torus:dims=4x1", "torus:dims=", "torus:dims=4*4"}) {
    check_error([&] { generate(spec); }, "g", "such as 4x4x4");
  }
  check_error([] { generate("torus:dims=4x4,hosts=251"); }, "g", "255 ports");
  check_error([] { generate("torus:dims=30x30x30"); }, "g", "49151 LIDs");
  check_error([] { generate("torus:dims=2x9223372036854775808"); }, "g", "49151 LIDs");
}

BOOST_AUTO_TEST_CASE(adapters_that_differ_in_their_device_are_one_server) {
  const Topology topology =
      described({"gpu1 mlx5_10", "gpu2 HCA-1", "gpu1 mlx5_9", "rack 1 ibp24s0", "rack 1 ibp9s0f1",
                 "localhost HCA-1", "localhost HCA-2", "localhost HCA-1", "node a1", "node a2"});
  BOOST_TEST(servers_of(topology) ==
             "gpu1=a2,a0, gpu2=a1, rack 1=a4,a3, a5=a5, localhost HCA-2=a6, a7=a7, node a1=a8, "
             "node a2=a9, ");
  BOOST_CHECK(topology.server_of(NodeIndex{0}) == nullptr);
  BOOST_TEST(topology.server_of(topology.hosts()[3])->name == "rack 1");

  const NodeNames names(topology);
  const auto ids = [&](const char* pattern) {
    std::string found;
    for (const NodeIndex host : names.hosts(pattern, {"n"})) {
      found += topology[host].id + ' ';
    }
    return found;
  };
  BOOST_TEST(ids("gpu1") == "a2 a0 ");
  BOOST_TEST(ids("gpu2,rack 1,gpu1") == "a1 a4 a3 a2 a0 ");
  BOOST_TEST(ids("gpu1 mlx5_10") == "a0 ");
  BOOST_TEST(names.nodes("rack 1", {}).size() == 2U);
  check_error([&] { names.hosts("localhost", {"n"}); }, "n", "ambiguous");
}

BOOST_AUTO_TEST_CASE(a_written_topology_keeps_its_servers) {
  const auto rewritten = [](const Topology& topology) {
    std::ostringstream out;
    write_topology(topology, out);
    return parse(out.str());
  };
  for (const char* spec : {"rail:servers=3,rails=12,radix=16", "rail:servers=3,rails=1,radix=4"}) {
    BOOST_TEST(servers_of(rewritten(generate(spec))) == servers_of(generate(spec)));
  }
  const std::string stem(70, 'n');
  const Topology cut = rewritten(
      described({stem + "1 mlx5_1", stem + "2 mlx5_2", stem + "1 mlx5_0", stem + "2 mlx5_3"}));
  BOOST_TEST_REQUIRE(cut.servers.size() == 2U);
  BOOST_CHECK((cut.servers[0].adapters == std::vector{NodeIndex{3}, NodeIndex{1}}));
}

BOOST_AUTO_TEST_CASE(nodes_answer_to_all_their_names) {
  const Topology topology = parse(kDump);
  const NodeNames names(topology);
  const std::vector host{NodeIndex{1}};
  for (const char* name : {"H-00000000000000b0", "node HCA-1", "0xb0", "00000000000000b7", "no*"}) {
    BOOST_TEST((names.hosts(name, {}) == host), name);
  }
  BOOST_TEST(peer_of(topology, "rack:1:2") == "gateway:1");
  check_error([&] { names.node("node", {"n"}); }, "n", R"(2 nodes: "node HCA-1", "node Agg)");
  check_error([&] { names.node("gatewya", {"n"}); }, "n", "mean \"gateway\"");
  check_error([&] { names.hosts("gateway", {"n"}); }, "n", "not a host");
  check_error([&] { names.hosts("*Node", {"n"}); }, "n", "no host matches");
  check_error([&] { names.port("gateway:2", {"n"}); }, "n", "no port 2");
  check_error([&] { names.port("gateway", {"n"}); }, "n", "NODE:PORT");

  const Topology odd = parse("Hca 1 \"h1\"\n[1] \"h[12]\"[1]\nHca 1 \"h[12]\"");
  BOOST_CHECK(NodeNames(odd).hosts("h[12]", {}) == host);
}

BOOST_AUTO_TEST_CASE(brackets_are_ranges_or_globs_and_never_a_guess) {
  const Topology topology = generate("star:hosts=17");
  const NodeNames names(topology);
  const auto hosts = [&](const char* pattern) {
    std::string found;
    for (const NodeIndex host : names.hosts(pattern, {"n"})) {
      found += topology[host].name + ' ';
    }
    return found;
  };
  BOOST_TEST(names.hosts("h[1-16]", {}).size() == 16U);
  BOOST_TEST(names.nodes("h[0-16]", {}).size() == 17U);
  BOOST_TEST(hosts("h[10-12]") == "h10 h11 h12 ");
  BOOST_TEST(hosts("h[14, 9-10]") == "h14 h9 h10 ");
  BOOST_TEST(hosts("h[1-2],h16") == "h1 h2 h16 ");
  BOOST_TEST(hosts("h1[5-9]") == "h15 h16 ");
  BOOST_TEST(hosts("h[13-5]") == "h1 h3 h4 h5 ");
  BOOST_TEST(hosts("h[35]") == "h3 h5 ");
  BOOST_TEST(hosts("?[15-16]") == "h15 h16 ");
  check_error([&] { hosts("h[12]"); }, "n",
              R"(as a glob it fits "h1", "h2", and as a range "h12")");
  check_error([&] { hosts("h[1-20]"); }, "n", R"(there is no "h17")");
  check_error([&] { hosts("h1,h99"); }, "n", R"(includes "h99")");
  check_error([&] { hosts("h[0-4000000000]"); }, "n", "more than 65536 names");

  const Topology padded =
      parse("Switch 2 \"s\"\n[1] \"n09\"[1]\n[2] \"n10\"[1]\nHca 1 \"n09\"\nHca 1 \"n10\"");
  BOOST_TEST(NodeNames(padded).hosts("n[09-10]", {}).size() == 2U);
}

BOOST_AUTO_TEST_CASE(written_topologies_read_back_the_same) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    const Topology topology = random_topology(random);
    std::ostringstream out;
    write_topology(topology, out);
    const Topology copy = parse(out.str());
    BOOST_TEST_INFO("seed " << seed);
    BOOST_TEST_REQUIRE(facts(copy) == facts(topology));
    for (std::size_t i = 0; i < copy.nodes.size(); ++i) {
      const Node& node = topology.nodes[i];
      BOOST_CHECK(!node.id.starts_with("plain") || copy.nodes[i].id == node.id);
      BOOST_CHECK(!node.description.starts_with('x') ||
                  copy.nodes[i].description == node.description);
    }
  }
}

BOOST_AUTO_TEST_CASE(routes_are_checked_against_the_topology) {
  const Topology topology = parse(kDump);
  const std::string header = "Unicast lids [0x0-0x9] of switch Lid 6 guid 0xa1 (top):\n";
  Warnings warnings;
  const auto load = [&](const std::string& content) {
    warnings.clear();
    return read_routes(TextFile("r", content), topology, warnings);
  };
  const auto tables = load("Multicast mlids [0xc000-0xc3ff]\n0xc000 x x\n" + header +
                           "0x0001 255 : (illegal port)\n0x0004 001 : (path #1 out of 2: portguid "
                           "0xb7)\n0x0009 004\n2 valid lids dumped");
  check_one_warning(warnings, "r:1", "multicast");
  const auto& routes = tables.at(0).routes;
  BOOST_TEST_REQUIRE(routes.size() == 2U);
  BOOST_CHECK(routes[0].lid == Lid{4} && routes[0].destination == Guid{0xb7});
  BOOST_CHECK(routes[1].port == PortNumber{4} && routes[1].destination == Guid{});
  load(header + "0x0004 001");
  check_one_warning(warnings, "r:1", "cut short");

  check_error([&] { load(replaced(header, "0xa1", "0xb0")); }, "r:1", "no switch with GUID");
  check_error([&] { load(header + "0x0004 005"); }, "r:2", "no port 5");
  check_error([&] { load(header + "0xc000 001"); }, "r:2", "not a unicast LID");
  check_error([&] { load(header + "0x0004"); }, "r:2", "damaged line");
  check_error([&] { load(header + "0x0004 1\n0x0004 2"); }, "r:3", "listed twice");
  check_error([&] { load(header + header); }, "r:2", "already has a table");
  check_error([&] { load("hello"); }, "r", "no unicast tables");
}
