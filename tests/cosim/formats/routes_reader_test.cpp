#include "cosim/formats/topology_samples.hpp"

using namespace verbena;
using namespace verbena::formats;
using namespace verbena::formats::samples;
using test::check_error;
using test::check_one_warning;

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
