#include <boost/test/unit_test.hpp>
#include <random>

#include "host/text/checks.hpp"
#include "verbena/host/qos/manager_files.hpp"
#include "verbena/host/qos/partitions_reader.hpp"
#include "verbena/host/qos/policy_reader.hpp"
#include "verbena/host/sm/policy/subnet_policy.hpp"

namespace verbena::qos {
namespace {

constexpr const char* kWholePolicy = R"(port-groups
  port-group  # a comment
    name: Fast Hosts
    port-name: "a#1, x/P1"
    port-guid: 0x13 - 0x12,
               99
  end-port-group
end-port-groups
qos-setup
  vlarb-tables
    vlarb-scope
      across: FASTHOSTS
      vlarb-low: 0:8, 1 : 16
    end-vlarb-scope
  end-vlarb-tables
end-qos-setup
qos-levels
  qos-level
    sn: 7
    sl: 3
    class: 9
  end-qos-level
end-qos-levels
qos-ulps
  default : 1
  any, pkey 0x8005 : 2
end-qos-ulps
qos-match-rules
  qos-match-rule
    source: fast hosts
    qos-level-sn: 7
  end-qos-match-rule
end-qos-match-rules
)";

constexpr const char* kWholePartitions = R"(Blue, defmember=full, ipoib : 0x11,
  mgid=ff12:601b::1, sl=2  # a comment
  0x12=limi ; 0x8005 : ALL_CAS
  ; Blue : 0x13=limited ;
)";

// A switch and four hosts, whose ports have the GUIDs 0x11 to 0x14.
sm::Subnet four_hosts() {
  sm::Subnet subnet;
  const sm::NodeIndex top = subnet.add(NodeType::kSwitch, Guid{1}, 4);
  subnet[top].ports[0].guid = Guid{1};
  for (std::uint8_t number = 1; number <= 4; ++number) {
    const sm::PortRef port{subnet.add(NodeType::kAdapter, Guid{0x100U + number}, 1), PortNumber{1}};
    subnet[port].guid = Guid{0x10U + number};
    subnet.connect(port, {top, PortNumber{number}});
  }
  subnet.nodes[1].description = "a#1, x";
  subnet.manager = {top, kManagementPort};
  return subnet;
}

sm::PortRef host_port(std::uint32_t number) {
  return {sm::NodeIndex{number}, PortNumber{1}};
}

sm::Options options_from(const std::string& policy, const std::string& partitions) {
  sm::Options options;
  Warnings warnings;
  read_manager_files({{}, TextFile("q", policy), TextFile("p", partitions)}, options, warnings);
  return options;
}

std::string replaced(std::string text, std::string_view old, std::string_view with) {
  return text.replace(text.find(old), old.size(), with);
}

BOOST_AUTO_TEST_CASE(a_policy_and_partitions_on_a_subnet) {
  const sm::Subnet subnet = four_hosts();
  const sm::SubnetPolicy policy(subnet, options_from(kWholePolicy, kWholePartitions));
  test::check_one_warning(policy.warnings(), "q:5", "no port has the GUID 0x63");
  BOOST_TEST(policy.policy().refused_by_opensm.size() == 3U);
  BOOST_CHECK(policy.groups().ports(0) == (std::vector{host_port(1), host_port(2), host_port(3)}));
  BOOST_TEST(policy.arbitration({sm::NodeIndex{}, PortNumber{3}}).low.size() == 2U);
  BOOST_TEST(policy.arbitration({sm::NodeIndex{}, PortNumber{4}}).low.size() == kMaxDataVls);

  const sm::PathService blue = policy.service({host_port(2), host_port(1)});
  BOOST_TEST((raw(blue.sl) == 3 && raw(blue.pkey) == 1 && blue.level->traffic_class == 9));
  BOOST_TEST(blue.rule->origin.line == 29U);
  BOOST_CHECK(policy.service({host_port(2), host_port(3)}).refusal ==
              sm::PathService::Refusal::kNoSharedPartition);
  BOOST_TEST(raw(policy.service({host_port(4), subnet.manager}).sl) == 1);
  BOOST_TEST(policy.partitions()->by_pkey.at(PKey{1}).groups.back().mgid.prefix ==
             0xFF12'601B'8001'0000U);
}

BOOST_AUTO_TEST_CASE(what_makes_opensm_drop_a_policy_drops_its_rules) {
  const sm::Subnet subnet = four_hosts();
  for (const auto& [old, with, place, cause] :
       {std::tuple{"any, pkey 0x8005", "ipoib, pkey 6", "q:26", "0x0006 does not exist"},
        {"any, pkey 0x8005", "ipoib", "q:26", "fewer than two full members"},
        {"x/P1", "x/P2", "q:4", "has no port 2"}}) {
    const sm::SubnetPolicy policy(
        subnet, options_from(replaced(kWholePolicy, old, with), kWholePartitions));
    test::check_message(policy.warnings().back(), place, cause);
    BOOST_TEST(policy.service({host_port(2), host_port(1)}).level == nullptr);
  }
}

BOOST_AUTO_TEST_CASE(a_full_table_keeps_the_default_partition) {
  sm::Subnet subnet = four_hosts();
  wire::node_info::kPartitionCap.set(subnet.nodes[1].node_info, 3);
  const sm::SubnetPolicy policy(
      subnet, options_from("qos-ulps\ndefault:0\nend-qos-ulps", "1:0x11; 2:0x11; 3,indx0:0x11;"));
  test::check_one_warning(policy.warnings(), "p", "is in 4 partitions, and its table holds 3");
  BOOST_CHECK(std::ranges::equal(policy.memberships().table(host_port(1)),
                                 std::array{PKey{3}, PKey{1}, sm::kDefaultPartition}));
}

BOOST_AUTO_TEST_CASE(mistakes_in_a_policy) {
  for (const auto& [old, with, place, cause] :
       {std::tuple{"port-guid", "port-giud", "q:5", "did you mean \"port-guid\""},
        {"  end-port-group\n", "  port-group\n", "q:7", "of line 2 is not closed"},
        {"end-qos-match-rules", "", "q:28", "is not closed by end-qos-match-rules"},
        {"    name: Fast Hosts\n", "", "q:2", "has no name"},
        {"x/P1\"", "x\"", "q:4", "expected DESCRIPTION/Pn"},
        {"99", "099", "q:5", "a leading 0 means octal"},
        {"99", "0x10000000000000000", "q:5", "of up to 64 bits"},
        {"FASTHOSTS", "Fast Host", "q:12", "did you mean \"Fast Hosts\""},
        {"1 : 16", "15:16", "q:13", "from 0 to 14"},
        {"sl: 3", "sl: 16", "q:20", "from 0 to 15"},
        {"class: 9", "sl: 3", "q:21", "already given on line 20"},
        {"class: 9", "mtu-limit: 2048", "q:21", "from 1 to 5"},
        {"default : 1", "", "q", "needs a qos-level named DEFAULT"},
        {"any, pkey", "any, pky", "q:26", "did you mean \"any, pkey\""},
        {"0x8005 : 2", "0x8005", "q:26", "a colon and an SL"},
        {"sn: 7\n  end-qos-m", "sn: 8\n  end-qos-m", "q:31", "no qos-level has this sn"}}) {
    const std::string text = replaced(kWholePolicy, old, with);
    test::check_error([&] { options_from(text, kWholePartitions); }, place, cause);
  }
  Warnings warnings;
  read_policy(TextFile("q", replaced(kWholePolicy, "\"a#1, x/P1\"", "a b/P1")), warnings);
  test::check_one_warning(warnings, "q:4", "needs quotes");
}

BOOST_AUTO_TEST_CASE(mistakes_in_partitions) {
  for (const auto& [given, place, cause] :
       {std::tuple{"# nothing", "p", "defines no partition"},
        {"A=1 ALL;", "p:1", "and a colon"},
        {"A=0x10000 : ALL;", "p:1", "from 0 to 65535"},
        {"A=1 : ALL\nB=2 : ALL;", "p:2", "on line 1 does not end with"},
        {"A=1 :\nall;", "p:2", "did you mean \"ALL\""},
        {"A=1 : ALL=ful1;", "p:1", "full, limited or both"},
        {"A=1, mtu=2048 : ALL;", "p:1", "from 1 to 5"},
        {"A=1 : mgid=fe80::1\n;", "p:1", "a multicast GID"}}) {
    const std::string text = given;
    test::check_error([&] { options_from(kWholePolicy, text); }, place, cause);
  }
  Warnings warnings;
  read_partitions(TextFile("p", "A=1, ipiob : ALL;"), warnings);
  test::check_one_warning(warnings, "p:1", "did you mean \"ipoib\"");
}

BOOST_AUTO_TEST_CASE(damaged_files_are_read_or_refused) {
  const sm::Subnet subnet = four_hosts();
  std::mt19937 random(1);
  unsigned refused = 0;
  constexpr unsigned kTries = 4000;
  for (unsigned i = 0; i < kTries; ++i) {
    std::array<std::string, 2> texts{kWholePolicy, kWholePartitions};
    std::string& text = texts[i % 2];
    text.replace(random() % text.size(), random() % 4, 1, ",:;=-\"#\n 0x9*"[random() % 13]);
    try {
      sm::SubnetPolicy(subnet, options_from(texts[0], texts[1]))
          .service({host_port(1), host_port(2)});
    } catch (const InputError&) {
      ++refused;
    }
  }
  BOOST_TEST((refused > kTries / 4 && refused < kTries));
}

}  // namespace
}  // namespace verbena::qos
