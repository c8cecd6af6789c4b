#include <random>

#include "cosim/formats/topology_samples.hpp"

using namespace verbena;
using namespace verbena::formats;
using namespace verbena::formats::samples;
using test::check_error;
using test::check_one_warning;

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
