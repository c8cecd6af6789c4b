#include "cosim/formats/topology_samples.hpp"

using namespace verbena;
using namespace verbena::formats;
using namespace verbena::formats::samples;
using test::check_error;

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
