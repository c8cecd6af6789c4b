#pragma once

#include <boost/test/unit_test.hpp>

#include "verbena/cosim/platform/builtin_manager.hpp"
#include "verbena/firmware/wire/host_commands.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"
#include "verbena/host/driver/driver.hpp"
#include "verbena/host/driver/pci/function_driver.hpp"

namespace verbena::platform {

using Path = std::vector<std::uint8_t>;

// The tests' answers are arithmetic. A later setting overrides this one.
inline std::vector<std::string> on_ideal_hardware(std::vector<std::string> overrides) {
  overrides.insert(overrides.begin(), "fabric.hardware=ideal");
  return overrides;
}

// A powered fabric, and a test in the place of the manager's host.
struct Fabric : driver::DeviceListener {
  using Mad = wire::Mad;

  explicit Fabric(const std::string& generator, const std::vector<std::string>& overrides = {})
      : scenario(formats::load_scenario(generator, on_ideal_hardware(overrides),
                                        formats::BareTopology::kIdle)),
        platform(scenario),
        hosts(platform),
        manager(platform, hosts) {
    platform.power_on();
  }
  virtual ~Fabric() = default;

  static Mad request(wire::Method method, wire::AttributeId attribute, std::uint32_t modifier,
                     const Path& path, wire::MadClass mad_class = wire::MadClass::kDirectedRoute) {
    using namespace wire;
    Mad smp{};
    mad::kBaseVersion.set(smp, 1);
    mad::kClass.set(smp, mad_class);
    mad::kClassVersion.set(smp, 1);
    mad::kMethod.set(smp, method);
    mad::kAttribute.set(smp, attribute);
    mad::kModifier.set(smp, modifier);
    smp::kDrSlid.set(smp, kPermissiveLid);
    smp::kDrDlid.set(smp, kPermissiveLid);
    smp::kHopCount.set(smp, static_cast<std::uint32_t>(path.size()));
    for (unsigned hop = 0; hop < path.size(); ++hop) {
      smp::kInitialPath[hop + 1].set(smp, PortNumber{path[hop]});
    }
    return smp;
  }

  void run(Picoseconds time = microseconds(100)) {
    platform.calendar().run_until(platform.calendar().now() + time);
  }

  // From now on, what reaches this node's host goes to `inbox` and not to its driver.
  void listen(NodeIndex node) { device(node).set_listener(*this); }
  driver::FunctionDriver& device(NodeIndex node) { return *hosts.driver(node).device.function(); }

  void mad_arrived(PortNumber port, const Mad& mad, const wire::MadAddress& from) override {
    inbox.push_back({mad, from, port, true});
  }
  void command_arrived(PortNumber port, const Mad& mad) override {
    inbox.push_back({mad, {}, port, true, true});
  }
  void event_arrived(const entries::Event& /*event*/) override {}
  void chip_was_reset() override {}
  void no_chip_found() override {}
  void wake() override {}

  // Removes the MADs of one method from the inbox.
  std::vector<chip::MadDescriptor> take(wire::Method method) {
    const auto matches = [method](const chip::MadDescriptor& descriptor) {
      return wire::mad::kMethod.get(descriptor.mad) == method;
    };
    std::vector<chip::MadDescriptor> taken;
    std::ranges::copy_if(inbox, std::back_inserter(taken), matches);
    std::erase_if(inbox, matches);
    return taken;
  }

  std::optional<chip::MadDescriptor> exchange(PortRef from, const Mad& mad,
                                              const wire::MadAddress& to) {
    listen(from.node);
    device(from.node).post_mad(from.port, mad, to);
    run();
    const auto responses = take(wire::Method::kGetResponse);
    return responses.empty() ? std::nullopt : std::optional(responses.back());
  }

  std::optional<Mad> exchange(const Mad& mad, Lid to = kPermissiveLid, Qpn qp = {}) {
    const auto response = exchange({manager.host(), PortNumber{1}}, mad, {to, qp});
    return response ? std::optional(response->mad) : std::nullopt;
  }

  Mad get(wire::AttributeId attribute, std::uint32_t modifier, const Path& path) {
    return exchange(request(wire::Method::kGet, attribute, modifier, path)).value();
  }

  template <class Fill>
  wire::MadStatus set(wire::AttributeId attribute, std::uint32_t modifier, const Path& path,
                      Fill fill) {
    Mad smp = request(wire::Method::kSet, attribute, modifier, path);
    fill(wire::smp::data(smp));
    return wire::mad::kStatus.get(exchange(smp).value());
  }

  wire::MadStatus fill(wire::AttributeId attribute, std::uint32_t modifier, const Path& path,
                       std::uint8_t byte) {
    return set(attribute, modifier, path,
               [byte](wire::Bytes data) { std::ranges::fill(data, byte); });
  }

  // Reads PortInfo, edits it and writes it back, as ibportstate does.
  template <class Edit>
  wire::MadStatus edit_port(const Path& path, unsigned port, Edit edit) {
    using namespace wire::port_info;
    const Mad before = get(kId, port, path);
    return set(kId, 1U << 31 | port, path, [&](wire::Bytes data) {
      std::ranges::copy(wire::smp::data(before), data.begin());
      kState.set(data, PortState::kNoChange);
      kPhysicalState.set(data, PhysicalState::kNoChange);
      edit(data);
    });
  }

  template <class Value>
  Value port_field(const Path& path, unsigned port, wire::Field<Value> field) {
    return field.get(wire::smp::data(get(wire::port_info::kId, port, path)));
  }

  Mad command(PortRef port, const Mad& mad) {
    listen(port.node);
    device(port.node).post_command(port.port, mad);
    run();
    const chip::MadDescriptor response = take(wire::Method::kGetResponse).at(0);
    BOOST_TEST((response.command && response.port == port.port));
    return response.mad;
  }

  void set_driver_state(PortRef port, bool wants_events, bool is_sm) {
    using namespace wire;
    Mad smp = request(Method::kSet, driver_state::kId, 0, {}, MadClass::kLidRouted);
    driver_state::kWantsEvents.set(smp::data(smp), wants_events);
    driver_state::kIsSm.set(smp::data(smp), is_sm);
    BOOST_TEST((mad::kStatus.get(command(port, smp)) == MadStatus::kOk));
  }

  Lid lid(PortRef port) const { return platform.peek<regs::port::Address>(port).lid; }

  formats::Scenario scenario;
  Platform platform;
  Hosts hosts;
  BuiltinManager manager;
  std::vector<chip::MadDescriptor> inbox;
};

// One switch, whose port n has host n. The manager is on host 1.
struct Star : Fabric, pcie::HostSink, chip::MessageReceiver, chip::ChannelObserver {
  static constexpr std::uint32_t kMessageBytes = 1024;

  explicit Star(const std::vector<std::string>& overrides = {})
      : Fabric("star:hosts=4", overrides) {
    for (const NodeIndex node : scenario.topology.hosts()) {
      hosts.driver(node).workload_queues.enable_light_contexts(milliseconds(1));
    }
    run();
  }

  PortRef hub(std::uint8_t port) const {
    return {scenario.topology[{manager.host(), PortNumber{1}}].peer->node, PortNumber{port}};
  }
  PortRef host(std::uint8_t number) const { return *scenario.topology[hub(number)].peer; }

  void send(std::uint8_t from, std::uint8_t to, unsigned messages) {
    platform.nic(host(to).node).bus().set_sink(*this);
    platform.nic(host(to).node).set_receiver(*this);
    chip::MessageChannel& channel =
        platform.nic(host(from).node).open_channel({.type = QpType::kUd}, *this);
    for (unsigned i = 0; i < messages; ++i) {
      channel.post({.destination = lid(host(to)), .bytes = kMessageBytes});
    }
  }

  using Fabric::take;
  Picoseconds take(Picoseconds time, std::uint32_t /*bytes*/) override {
    return std::max(time, sinks_wake_at);
  }
  void packet_delivered(const chip::Delivery& /*delivery*/) override {}
  void message_received(const chip::ReceivedMessage& /*message*/) override { ++messages_delivered; }
  void message_issued(std::uint64_t /*id*/, Picoseconds /*end*/) override {}
  void message_sent(std::uint64_t /*id*/, WorkStatus /*status*/) override {}

  Picoseconds sinks_wake_at;
  unsigned messages_delivered = 0;
};

}  // namespace verbena::platform
