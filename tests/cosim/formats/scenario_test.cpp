#include "verbena/cosim/formats/scenario.hpp"

#include "host/text/checks.hpp"
#include "verbena/cosim/formats/quantities.hpp"

using namespace verbena;
using namespace verbena::formats;
using test::check_error;
using test::InScratchFolder;
using traffic::Pattern;

namespace {

constexpr const char* kStar = "[fabric]\ntopology = 'star:hosts=4'\n";

Scenario load(const std::string& content, const std::vector<std::string>& overrides = {}) {
  InScratchFolder::write("s.toml", content);
  return load_scenario("s.toml", overrides, BareTopology::kUniformTraffic);
}

Scenario bare(const std::vector<std::string>& overrides) {
  return load_scenario("star:hosts=4", overrides, BareTopology::kUniformTraffic);
}

std::string names(const Scenario& scenario, const std::vector<NodeIndex>& hosts) {
  std::string all;
  for (const NodeIndex host : hosts) {
    all += scenario.topology[host].name;
  }
  return all;
}

}  // namespace

BOOST_AUTO_TEST_CASE(quantities_are_free_in_spacing_and_case) {
  BOOST_CHECK(parse_picoseconds(" 1.5 MS") == 1.5e9);
  BOOST_CHECK(parse_picoseconds("2\u00b5s") == 2e6);
  BOOST_CHECK(parse_picoseconds("0") == 0.0);
  BOOST_CHECK(parse_bytes("2 kB") == 2000.0 && parse_bytes("50kib") == 51200.0);
  BOOST_CHECK(parse_bit_rate("126 gbps") == BitRate{126} && parse_bit_rate("2GB/s") == BitRate{16});
  BOOST_CHECK(parse_bit_rate("1 TBit/s") == BitRate{1000});
  BOOST_CHECK(parse_bit_rate("4X edr") == BitRate{100});
  BOOST_CHECK((parse_link_rate("12xXDR") == LinkRate{LinkWidth::k12x, LaneSpeed::kXdr}));
  BOOST_CHECK(!parse_picoseconds("10") && !parse_picoseconds("nan s") && !parse_bytes("2K"));
  BOOST_CHECK(!parse_bytes("inf") && !parse_bit_rate("100") && !parse_link_rate("3xQDR"));
}

BOOST_FIXTURE_TEST_CASE(every_key_reaches_its_setting, InScratchFolder) {
  const Scenario s = load(std::string(kStar) + R"(link = "1xEDR"
mtu = 4096
vls = 15
wire_delay = "1ns"
[switch]
latency = "2ns"
buffer_per_vl = "8KiB"
shared_buffer = 640
adaptive = "off"
[nic]
bus_rate = "126Gb/s"
bus_latency = "3ns"
buffer_per_vl = "16KiB"
[sm]
routing = "up-down"
host = "h2"
[blocks]
mode = "model"
nodes = "*"
[flow.z]
from = ["h3", "h[1-3]"]
to = "h0"
pattern = "shift"
shift = -2
transport = "ud"
sl = 15
message = [1, "2GiB"]
load = 0.25
gap = "4ns"
[flow.a]
pattern = "multicast"
[sink.slow]
hosts = "h0"
rate = "4xSDR"
hiccup_length = "5ns"
hiccup_interval = "6ns"
[run]
warmup = 0
duration = "1h"
seed = 9223372036854775807
)");
  BOOST_TEST(to_string(s.topology.link_rate(s.topology.links().at(0))) == "1xEDR");
  BOOST_CHECK(s.fabric.mtu == Mtu::k4096 && s.fabric.vls == VlCount::k15);
  BOOST_CHECK(s.fabric.wire_delay == nanoseconds(1) &&
              s.hardware[0].switches.latency == nanoseconds(2));
  BOOST_CHECK(s.hardware[0].switches.buffer_per_vl == Blocks{128} &&
              s.hardware[0].switches.shared_buffer == Blocks{10});
  BOOST_CHECK(s.hardware[0].nics.bus.payload_rate == BitRate{126} &&
              s.hardware[0].nics.bus.latency == nanoseconds(3));
  BOOST_CHECK(s.hardware[0].nics.buffer_per_vl == Blocks{256});
  BOOST_CHECK(s.manager.options.routing == sm::Routing::kUpDown);
  BOOST_TEST(s.manager.routing_origin.text() == "s.toml:17");
  BOOST_TEST(s.topology[s.manager.host.value()].name == "h2");

  const Flow& z = s.flows.at(0);
  BOOST_TEST(z.name + names(s, z.from) + '>' + names(s, z.to) == "zh3h1h2>h0");
  BOOST_CHECK(z.profile.pattern == Pattern::kShift && z.profile.shift == -2);
  BOOST_CHECK(z.profile.transport == Transport::kUd && z.profile.sl == Sl{15});
  BOOST_CHECK((z.profile.message_bytes == std::vector<std::uint32_t>{1, 1U << 31}));
  BOOST_CHECK(z.profile.load == 0.25 && z.profile.gap == nanoseconds(4));
  const Flow& a = s.flows.at(1);
  BOOST_TEST(names(s, a.from) + names(s, a.to) == "h0h1h2h3h0h1h2h3");
  BOOST_CHECK(a.profile.transport == Transport::kUd && a.profile.message_bytes.at(0) == 4096);

  const traffic::SinkProfile& sink = s.sinks.at(0).profile;
  BOOST_CHECK(sink.rate == BitRate{8} && sink.hiccup_length == nanoseconds(5));
  BOOST_CHECK(sink.hiccup_interval == nanoseconds(6));
  BOOST_CHECK(s.run.warmup.count == 0 && s.run.duration == milliseconds(3'600'000));
  BOOST_CHECK(s.run.seed == INT64_MAX);
  BOOST_TEST(s.warnings.empty());
}

BOOST_FIXTURE_TEST_CASE(bad_scenarios_give_line_and_cause, InScratchFolder) {
  const auto refuse = [](const std::string& lines, int line, const std::string& cause) {
    check_error([&] { load(kStar + lines); }, "s.toml:" + std::to_string(line), cause);
  };
  refuse("mut = 256", 3, R"(unknown key "fabric.mut"; did you mean "mtu"?)");
  refuse("[flows.a]", 3, R"(unknown table "flows"; did you mean "flow"?)");
  refuse("mtu = ", 3, "Error while parsing");
  refuse("mtu = 1500", 3, "fabric.mtu must be one of 256,");
  refuse("vls = 3", 3, "one of 1, 2, 4, 8, 15");
  refuse("wire_delay = 10", 3, "a time with a unit");
  refuse("wire_delay = '-1ns'", 3, "from 0 to 1ms");
  refuse("routes = 'absent'", 3, "absent: cannot be read");
  refuse("[switch]\nbuffer_per_vl = '2KiB'", 4, "at least 2122B");
  refuse("[switch]\nshared_buffer = '65MiB'", 4, "to 64MiB");
  refuse("[switch]\nadaptive = 'on'", 4, "off, free, bounded");
  refuse("[switch]\nload_thresholds = [40, 20, 80]", 4, "three rising numbers");
  refuse("[switch]\nadaptive = 'free'\n[sm]\nmanager = 'none'", 4, "builtin or opensm");
  refuse("[sm]\npartitions = 'p'", 4, "p: cannot be read");
  refuse("[sm]\nhost = 'h*'", 4, "one host");
  refuse("[run]\nduration = '0s'", 4, "from 1ns to 1h");
  refuse("[run]\nseed = true", 4, "not true");
  refuse("[flow]\nfrom = 'h0'", 4, "needs a flow's name");
  refuse("[flow.a]\ntransport = 'sctp'", 4, "tcp, iwarp");
  refuse("[flow.a]\npattern = 'multicast'\ntransport = 'uc'", 5, "\"ud\" for multicast");
  refuse("[flow.a]\nload = nan", 4, "a number from 1e-06 to 1");
  refuse("[flow.a]\nload = 0", 4, "a number from 1e-06 to 1");
  refuse("[flow.a]\nsl = 16", 4, "from 0 to 15");
  refuse("[flow.a]\nmessage = [\n1,\n'3GiB']", 6, "to 2GiB");
  refuse("[flow.a]\nmessage = 1.5", 4, "whole number of bytes");
  refuse("[flow.a]\nto = []", 4, "empty list");
  refuse("[flow.a]\nto = 'h9'", 4, "no node is named \"h9\"");
  refuse("[flow.a]\nfrom = 'h1'\nto = 'h1'", 3, "sends nothing");
  refuse("[flow.a]\npattern = 'shift'\nshift = 8", 3, "sends nothing");
  refuse("[sink.a]\n[sink.b]\nhosts = 'h1'", 4, "already in sink.a");
  refuse("[sink.a]\nhiccup_length = '1us'", 3, "needs both");
  refuse("[sink.a]\nhiccup_length = '1us'\nhiccup_interval = '1us'", 4, "shorter than");
  check_error([] { load(""); }, "s.toml", "fabric.topology is required");

  std::string flows;
  for (int i = 0; i <= 1024; ++i) {
    flows += "[flow.f" + std::to_string(i) + "]\n";
  }
  refuse(flows, 1027, "at most 1024 flows");
}

BOOST_FIXTURE_TEST_CASE(overrides_replace_and_add_keys, InScratchFolder) {
  const Scenario s = load(kStar + std::string("[flow.a]\nto = 'h0'\nsl = 1"),
                          {"fabric.topology=star:hosts=6", "run.seed=7", "run.seed = 8",
                           "flow.a.to=['h4', \"h5\"]", "flow.a.from=[h1,h2]", "flow.b.to=h[01]",
                           "flow.b.from=0x100000", "flow.a={load=0.5}", "run.warmup=\"2 us\""});
  BOOST_CHECK(s.run.seed == 8 && s.run.warmup == microseconds(2));
  const Flow& a = s.flows.at(0);
  BOOST_TEST(names(s, a.from) + '>' + names(s, a.to) == "h1h2>h4h5");
  BOOST_CHECK(a.profile.sl == Sl{1} && a.profile.load == 0.5);
  BOOST_TEST(names(s, s.flows.at(1).from) + '>' + names(s, s.flows.at(1).to) == "h0>h0h1");

  const auto refuse = [](const std::string& argument, const std::string& cause) {
    check_error([&] { bare({argument}); }, "--set " + argument, cause);
  };
  refuse("run.seed=x", "whole number");
  refuse("run.sed=1", "mean \"seed\"");
  refuse("run.seed", "KEY=VALUE");
  refuse("run=1", "must be a table");
  refuse("fabric.topology.x=1", "not a table");
  refuse("flow.a.to=['h0'", "not valid TOML");
}

BOOST_FIXTURE_TEST_CASE(paths_are_relative_to_where_they_are_written, InScratchFolder) {
  write("lab/s.toml",
        "\xEF\xBB\xBF[fabric]\r\ntopology = 'pair'\r\n[sm]\r\nconfig = 'opensm.conf'\r\n");
  write("lab/pair", "Hca 1 \"a\"\n[1] \"b\"[1]\nHca 1 \"b\"");
  write("lab/opensm.conf", "max_op_vls 1");
  write("opensm.conf", "max_op_vls 2\nqos_high_limit 1");
  const Scenario own = load_scenario("lab/s.toml", {}, BareTopology::kUniformTraffic);
  BOOST_CHECK(own.manager.options.max_operational_vls == VlCount::k1);
  BOOST_TEST(own.flows.empty());
  const Scenario set = load_scenario("lab/s.toml", {"sm.config=opensm.conf"}, BareTopology::kIdle);
  BOOST_CHECK(set.manager.options.max_operational_vls == VlCount::k2);
  test::check_one_warning(set.warnings, "opensm.conf:2", "no effect");
}

BOOST_AUTO_TEST_CASE(a_bare_topology_runs_brief_uniform_traffic) {
  const Scenario s = bare({});
  BOOST_TEST(s.flows.at(0).name + names(s, s.flows.at(0).from) == "uniformh0h1h2h3");
  BOOST_CHECK(s.run.warmup == microseconds(50) && s.run.duration == microseconds(100));
  BOOST_CHECK(bare({"run.duration=1ms"}).run.duration == milliseconds(1));
  BOOST_TEST(bare({"flow.uniform.load=0.5"}).flows.at(0).profile.load == 0.5);
  const Scenario other = bare({"flow.mine.to=h0"});
  BOOST_CHECK(other.flows.size() == 1 && other.flows[0].name == "mine");
  BOOST_TEST(bare({"fabric.topology=star:hosts=1"}).flows.empty());
  BOOST_TEST(load_scenario("star:hosts=4", {}, BareTopology::kIdle).flows.empty());
  check_error([] { load_scenario("absent.topo", {}, BareTopology::kIdle); }, "absent.topo",
              "cannot be read");
}

BOOST_FIXTURE_TEST_CASE(offload_keys_reach_their_settings, InScratchFolder) {
  const std::string tap = std::string(kStar) + "[offload.tap]\ndevice = 'tap0'\n";
  const Scenario s =
      load(tap + "address = ' 10.0.0.2 '\nhost = 'h2'\nmtu = 9000\n[offload]\nmarkers = true\n",
           {"offload.loss=0.1", "offload.reorder=0.2", "offload.duplicate=1", "offload.delay=3us",
            "offload.impaired=[h0,h3]", "offload.receive_buffer=1MiB", "offload.crc=False"});
  const auto [loss, reorder, duplicate, delay] = s.offload.impairments;
  BOOST_CHECK(loss == 0.1 && reorder == 0.2 && duplicate == 1 && delay == microseconds(3));
  BOOST_TEST(names(s, {s.offload.impaired.begin(), s.offload.impaired.end()}) == "h0h3");
  BOOST_CHECK(s.offload.receive_buffer == 1 << 20 && s.offload.markers && !s.offload.crc);
  BOOST_CHECK(s.offload.tap->device == "tap0" && s.offload.tap->mtu == 9000);
  BOOST_CHECK(raw(s.offload.tap->address) == 0x0A00'0002);
  BOOST_TEST(names(s, {s.offload.tap->host}) == "h2");

  check_error([&] { load(tap); }, "s.toml:3", "offload.tap.address is required");
  const auto refuse = [&](const std::string& argument, const std::string& cause) {
    check_error([&] { load(tap + "address = '10.0.0.2'", {argument}); }, "--set " + argument,
                cause);
  };
  refuse("offload.loss=2", "from 0 to 1");
  refuse("offload.crc=maybe", "true, false");
  refuse("offload.tap.address=10.0.0.2/24", "an IPv4 address");
  refuse("offload.tap.address=224.0.0.1", "unicast");
  refuse("offload.tap.address=127.1.0.1", "unicast");
  refuse("offload.tap.device=tap%d", "an interface's name");
  refuse("offload.tap.device=a234567890123456", "an interface's name");
  refuse("offload.tap.host=h*", "one host");
  refuse("offload.tap.mtu=100", "576");
}
