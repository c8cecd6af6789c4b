#include "cosim/formats/topology_samples.hpp"

using namespace verbena;
using namespace verbena::formats;
using namespace verbena::formats::samples;
using test::check_error;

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
