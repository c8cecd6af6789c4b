// Properties that hold for any topology, tables and load.

#include <fmt/core.h>

#include <random>

#include "support/seeds.hpp"
#include "verbena/cosim/analysis/findings.hpp"
#include "verbena/cosim/analysis/port_meter.hpp"
#include "verbena/cosim/formats/topology_reader.hpp"
#include "verbena/cosim/platform/builtin_manager.hpp"

namespace verbena::platform {
namespace {

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  unsigned below(std::size_t bound) { return static_cast<unsigned>(random_() % bound); }
  template <class Value>
  Value one_of(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }

 private:
  std::mt19937 random_;
};

// A tree of switches with extra cables and hosts, at mixed rates.
formats::Topology random_topology(Dice& dice) {
  std::vector<std::string> switches(2 + dice.below(7));
  std::vector<unsigned> ports(switches.size());
  std::string hosts;
  const auto cable = [&](unsigned at, const std::string& to, unsigned to_port) {
    switches[at] += fmt::format("[{}] \"{}\"[{}] # \"\" lid 0 {}\n", ++ports[at], to, to_port,
                                dice.one_of({"4xQDR", "4xQDR", "1xQDR", "4xFDR", "12xEDR"}));
  };
  for (unsigned i = 1; i < switches.size() * 2; ++i) {
    const unsigned a = i < switches.size() ? i : dice.below(switches.size());
    const unsigned b = dice.below(i < switches.size() ? i : switches.size());
    cable(a, fmt::format("s{}", b), ++ports[b]);
  }
  for (unsigned i = 0; i < switches.size() * 2; ++i) {
    cable(dice.below(switches.size()), fmt::format("h{}", i), 1);
    hosts += fmt::format("Hca 1 \"h{}\"\n\n", i);
  }
  std::string text;
  for (unsigned i = 0; i < switches.size(); ++i) {
    text += fmt::format("Switch {} \"s{}\"\n{}\n", ports[i], i, switches[i]);
  }
  Warnings warnings;
  return formats::read_topology(TextFile("random.net", text + hosts), {}, warnings);
}

sm::PortQos random_qos(Dice& dice) {
  sm::PortQos qos{.high_limit = dice.one_of<std::uint8_t>({0, 1, 7, 255})};
  for (std::uint8_t vl = 0; vl < 4; ++vl) {
    (dice.below(3) == 0 ? qos.high : qos.low)
        .push_back({Vl{vl}, static_cast<std::uint8_t>(1 + dice.below(255))});
  }
  for (Vl& vl : qos.sl2vl) {
    vl = static_cast<Vl>(dice.below(4));
  }
  return qos;
}

// Its flows end by themselves.
formats::Scenario random_scenario(Dice& dice) {
  formats::Scenario scenario{.topology = random_topology(dice)};
  scenario.fabric.mtu = dice.one_of({Mtu::k256, Mtu::k2048, Mtu::k4096});
  scenario.fabric.wire_delay = {dice.one_of({0, 1'500, 10'000, 900'000})};
  scenario.hardware[0].switches = {nanoseconds(dice.one_of({0, 100, 333})),
                                   Blocks{dice.one_of({66U, 150U, 800U, 5000U})},
                                   Blocks{dice.one_of({0U, 0U, 300U})}};
  scenario.hardware[0].nics.buffer_per_vl = Blocks{dice.one_of({66U, 800U})};
  scenario.hardware[0].nics.bus.payload_rate =
      dice.one_of<std::optional<BitRate>>({std::nullopt, BitRate{20}});
  scenario.manager.options.qos = {random_qos(dice), random_qos(dice), random_qos(dice)};
  const std::vector<NodeIndex> hosts = scenario.topology.hosts();
  scenario.sinks.push_back({{hosts.back()}, {BitRate{5}, microseconds(2), microseconds(9)}});
  for (unsigned flow = 0; flow < 3; ++flow) {
    scenario.flows.push_back(
        {.name = fmt::format("f{}", flow),
         .from = hosts,
         .to = hosts,
         .profile = {.pattern = traffic::Pattern::kSequenceOnce,
                     .transport = dice.one_of({Transport::kUc, Transport::kUd}),
                     .sl = static_cast<Sl>(dice.below(16)),
                     .message_bytes = {flow == 0 ? 100'000 : 1 + dice.below(9000)},
                     .load = dice.one_of({1.0, 1.0, 0.3})}});
  }
  return scenario;
}

struct Experiment {
  explicit Experiment(const formats::Scenario& scenario)
      : platform(scenario), hosts(platform), manager(platform, hosts), flows(platform, hosts) {
    flows.create_groups(manager.manager());
    platform.power_on();
    manager.bring_up();
    flows.start(platform.calendar().now(), platform.calendar().now() + milliseconds(1000));
  }

  chip::Tally check_conservation() const {
    chip::Tally total;
    for (std::uint32_t node = 0; node < platform.topology().nodes.size(); ++node) {
      const chip::Tally& tally = platform.chip(NodeIndex{node}).tally();
      total.sent += tally.sent;
      total.copied += tally.copied;
      total.delivered += tally.delivered;
      total.dropped += tally.dropped;
    }
    BOOST_TEST(total.sent + total.copied ==
               total.delivered + total.dropped + platform.packets().count_data_packets());
    for (const PortRef end : platform.topology().links()) {
      for (const PortRef port : {end, *platform.topology()[end].peer}) {
        BOOST_TEST(platform.peek<regs::port::BufferOverruns>(port).value == 0U);
      }
    }
    return total;
  }

  Platform platform;
  Hosts hosts;
  BuiltinManager manager;
  Flows flows;
};

void all_arrives_and_all_credits_return(unsigned seed) {
  Dice dice(seed);
  const formats::Scenario scenario = random_scenario(dice);
  Experiment experiment(scenario);
  Platform& platform = experiment.platform;
  const PortMeter meter(platform);
  for (int step = 0; step < 20; ++step) {
    platform.calendar().run_until(platform.calendar().now() + microseconds(37));
    experiment.check_conservation();
    BOOST_TEST(find_deadlock(platform, meter.read()).empty());
  }
  platform.calendar().run_until(kNever);

  const chip::Tally total = experiment.check_conservation();
  BOOST_TEST(total.delivered == total.sent);
  const std::size_t hosts = scenario.topology.hosts().size();
  for (std::size_t i = 0;
       const report::FlowResult& flow : experiment.flows.take_results(milliseconds(1000))) {
    const std::size_t bytes = hosts * (hosts - 1) * scenario.flows[i++].profile.message_bytes[0];
    BOOST_CHECK_CLOSE_FRACTION(flow.goodput_gbps * 1e9 / 8, static_cast<double>(bytes), 1e-9);
  }

  std::uint64_t most_bytes = 0;
  for (const report::PortResult& port : meter.read()) {
    const bool to_switch = scenario.topology[scenario.topology[port.port].peer->node].is_switch();
    const Blocks buffer = to_switch ? scenario.hardware[0].switches.buffer_per_vl
                                    : scenario.hardware[0].nics.buffer_per_vl;
    for (std::size_t vl = 0; vl < port.vl_bytes.size(); ++vl) {
      BOOST_TEST(raw(platform.port(port.port).credits(static_cast<Vl>(vl))) ==
                 std::min(raw(buffer), 2048U));
      most_bytes = std::max(most_bytes, port.vl_bytes[vl]);
    }
  }
  BOOST_TEST(most_bytes > 4096U * kBlockBytes);  // so the counters wrapped
}

// Tables with loops and holes, and multicast on top.
void packets_are_conserved_under_random_tables(unsigned seed) {
  Dice dice(1000 + seed);
  formats::Scenario scenario = random_scenario(dice);
  scenario.flows[1].profile.pattern = traffic::Pattern::kMulticast;
  scenario.flows[1].profile.transport = Transport::kUd;
  scenario.flows[2].profile.pattern = traffic::Pattern::kUniform;
  auto& tables = scenario.manager.options.tables.emplace();
  for (const formats::Node& node : scenario.topology.nodes) {
    if (node.is_switch()) {
      sm::LoadedTable& table = tables.emplace_back(sm::LoadedTable{node.guid});
      for (std::size_t lid = 1; lid <= scenario.topology.nodes.size(); ++lid) {
        table.routes.push_back(
            {static_cast<Lid>(lid), static_cast<PortNumber>(dice.below(node.ports.size()))});
      }
    }
  }
  Experiment experiment(scenario);
  for (int step = 0; step < 10; ++step) {
    experiment.platform.calendar().run_until(experiment.platform.calendar().now() +
                                             microseconds(50));
    experiment.check_conservation();
  }
  const chip::Tally total = experiment.check_conservation();
  BOOST_TEST(total.copied > 0U);
  BOOST_TEST(total.dropped > 0U);
  BOOST_TEST(!find_route_faults(experiment.platform, experiment.flows).empty());
}

// Shortest paths may lock up or not. Whether all arrives in the end says which.
void deadlock_is_found_exactly_when_traffic_sticks(unsigned seed) {
  Dice dice(2000 + seed);
  formats::Scenario scenario = random_scenario(dice);
  scenario.topology = formats::load_scenario(fmt::format("ring:switches={},hosts=2", 3 + seed), {},
                                             formats::BareTopology::kIdle)
                          .topology;
  scenario.manager.options.routing = sm::Routing::kMinHop;
  scenario.sinks.clear();
  for (formats::Flow& flow : scenario.flows) {
    flow.from = flow.to = scenario.topology.hosts();
  }
  Experiment experiment(scenario);
  const PortMeter meter(experiment.platform);
  experiment.platform.calendar().run_until(kNever);
  const chip::Tally total = experiment.check_conservation();
  BOOST_TEST_MESSAGE("stuck packets: " << total.sent - total.delivered);
  BOOST_TEST(find_deadlock(experiment.platform, meter.read()).empty() ==
             (total.sent == total.delivered));
}

void do_random_harm(Experiment& experiment, Dice& dice, PortRef end) {
  Platform& platform = experiment.platform;
  const PortRef other = *platform.topology()[end].peer;
  const PortRef victim = dice.below(2) == 0 ? end : other;
  switch (dice.below(6)) {
    case 0:
      return platform.reset(victim.node);
    case 1:
      platform.unplug(victim);
      [[fallthrough]];
    case 2:
      return platform.peer(end) ? platform.unplug(victim) : platform.plug(end, other);
    default:
      return platform.set_noise(victim, {dice.one_of({0.0, 1e-6, 1e-4, 1e-2})});
  }
}

// Each round harms the fabric under load, mends it, and has the manager bring it up again.
void nothing_leaks_through_noise_cuts_and_resets(unsigned seed) {
  Dice dice(3000 + seed);
  const formats::Scenario scenario = random_scenario(dice);
  Experiment experiment(scenario);
  Platform& platform = experiment.platform;
  const auto run = [&](Picoseconds time) {
    platform.calendar().run_until(platform.calendar().now() + time);
    return experiment.check_conservation();
  };
  const std::vector<PortRef> links = scenario.topology.links();
  for (int round = 0; round < 4; ++round) {
    for (int step = 0; step < 12; ++step) {
      run(nanoseconds(dice.one_of({0, 300, 1100, 20'000})));
      do_random_harm(experiment, dice, links[dice.below(links.size())]);
    }
    for (const PortRef end : links) {
      const PortRef other = *scenario.topology[end].peer;
      platform.set_noise(end, {});
      platform.set_noise(other, {});
      if (!platform.peer(end)) {
        platform.plug(end, other);
      }
    }
    run(microseconds(10));
    experiment.manager.bring_up();
  }

  const chip::Tally total = run(milliseconds(1000));
  BOOST_TEST(total.dropped > 0U);
  BOOST_TEST(total.sent == total.delivered + total.dropped);
  for (const PortRef end : links) {
    for (const PortRef port : {end, *scenario.topology[end].peer}) {
      const bool to_switch = scenario.topology[platform.peer(port)->node].is_switch();
      const Blocks buffer = to_switch ? scenario.hardware[0].switches.buffer_per_vl
                                      : scenario.hardware[0].nics.buffer_per_vl;
      BOOST_TEST((platform.port(port).state() == PortState::kActive));
      for (std::uint8_t vl = 0; vl < 4; ++vl) {
        BOOST_TEST(raw(platform.port(port).credits(Vl{vl})) == std::min(raw(buffer), 2048U));
      }
    }
  }
}

}  // namespace

VERBENA_SEEDED_CASES(nothing_leaks_through_noise_cuts_and_resets, 24)
VERBENA_SEEDED_CASES(all_arrives_and_all_credits_return, 24)
VERBENA_SEEDED_CASES(packets_are_conserved_under_random_tables, 8)
VERBENA_SEEDED_CASES(deadlock_is_found_exactly_when_traffic_sticks, 10)

}  // namespace verbena::platform
