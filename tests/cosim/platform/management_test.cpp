// The host's channel, traps, keys, speeds and the performance agent.

#include "fabric.hpp"
#include "verbena/firmware/regs/catalog.hpp"
#include "verbena/firmware/wire/performance.hpp"

namespace verbena::platform {
namespace {

using namespace wire;
using enum PortCounter;

Mad lid_routed(Method method, AttributeId attribute) {
  return Fabric::request(method, attribute, 0, {}, MadClass::kLidRouted);
}

void repress(Star& star, chip::MadDescriptor trap) {
  mad::kMethod.set(trap.mad, Method::kTrapRepress);
  star.device(star.host(1).node).post_mad(PortNumber{1}, trap.mad, trap.peer);
}

// The one trap that has come since the last call.
Mad only_trap(Star& star, notice::Trap number) {
  const auto traps = star.take(Method::kTrap);
  BOOST_TEST_REQUIRE(traps.size() == 1U);
  BOOST_TEST(raw(notice::kTrap.get(smp::data(traps[0].mad))) == raw(number));
  repress(star, traps[0]);
  return traps[0].mad;
}

Mad ask_counters(Star& star, PortRef port, AttributeId attribute, std::uint32_t clear = 0) {
  Mad request = Fabric::request(clear != 0 ? Method::kSet : Method::kGet, attribute, 0, {},
                                MadClass::kPerformance);
  performance::kPortSelect.set(performance::data(request), port.port);
  performance::kCounterSelect.set(performance::data(request), clear);
  performance::port_counters::kCounterSelect2.set(performance::data(request), clear >> 16);
  const bool is_hub = port.node == star.hub(0).node;
  return star
      .exchange(request, star.lid({port.node, static_cast<PortNumber>(is_hub ? 0 : 1)}),
                kGeneralServicesQp)
      .value();
}

// The place is given in bytes from the start of the data, as libibmad has it.
std::uint64_t value_at(const Mad& response, unsigned offset, unsigned bytes) {
  return Field<std::uint64_t>{offset * 8, bytes * 8}.get(performance::data(response));
}

void set_pkey(Star& star, const Path& path, unsigned port, PKey key) {
  BOOST_TEST((star.set(pkey_table::kId, port << 16, path, [key](Bytes data) {
    pkey_table::kKeys[0].set(data, key);
  }) == MadStatus::kOk));
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_switch_has_a_host_which_gets_sm_info) {
  Star star;
  const Mad ask = Fabric::request(Method::kGet, node_info::kId, 0, {3});
  BOOST_TEST(
      raw(node_info::kPortGuid.get(smp::data(star.exchange(star.hub(0), ask, {}).value().mad))) ==
      raw(star.scenario.topology[star.host(3)].guid));

  BOOST_TEST(!star.exchange(Fabric::request(Method::kGet, sm_info::kId, 0, {1})));
  chip::MadDescriptor descriptor = star.take(Method::kGet).at(0);
  BOOST_TEST(raw(descriptor.port) == 0);
  mad::kMethod.set(descriptor.mad, Method::kGetResponse);
  smp::kReturning.set(descriptor.mad, true);
  star.device(star.hub(0).node).post_mad(descriptor.port, descriptor.mad, descriptor.peer);
  star.run();
  BOOST_TEST(star.take(Method::kGetResponse).size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_flood_of_mads_is_cut_short_but_commands_are_not) {
  Star star;
  driver::Device& nic = star.device(star.host(1).node);
  star.listen(star.host(1).node);
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 9000; ++i) {
      nic.post_mad(PortNumber{1}, Fabric::request(Method::kGet, node_info::kId, 0, {}), {});
    }
    nic.post_command(PortNumber{1}, lid_routed(Method::kGet, node_info::kId));
    star.platform.calendar().run_until(kNever);
    const auto responses = star.take(Method::kGetResponse);
    // The driver keeps 8,192 beside the few in its ring.
    BOOST_TEST((responses.size() > 8192U && responses.size() < 8230U));
    BOOST_TEST(std::ranges::count(responses, true, &chip::MadDescriptor::command) == 1);
  }
  const Mad nowhere =
      star.command({star.host(1).node, PortNumber{0}}, lid_routed(Method::kGet, port_info::kId));
  BOOST_TEST((mad::kStatus.get(nowhere) == MadStatus::kInvalidValue));
}

BOOST_AUTO_TEST_CASE(a_response_leaves_from_the_lid_that_was_addressed) {
  Star star;
  star.platform.set_address(star.host(1), Lid{4}, 2);
  star.platform.set_address(star.host(2), Lid{8}, 2);
  star.set(switch_info::kId, 0, {1},
           [](Bytes data) { switch_info::kLinearFdbTop.set(data, Lid{11}); });
  star.set(linear_table::kId, 0, {1}, [](Bytes data) {
    linear_table::kPorts[7].set(data, PortNumber{1});
    linear_table::kPorts[10].set(data, PortNumber{2});
  });
  const auto response = star.exchange(star.host(1), lid_routed(Method::kGet, node_info::kId),
                                      {.lid = Lid{10}, .path_bits = 3});
  BOOST_TEST(raw(response.value().peer.lid) == 10);
  BOOST_TEST(response.value().peer.path_bits == 3);
}

BOOST_AUTO_TEST_CASE(a_driver_hears_of_changes_once_it_asks) {
  Star star;
  const auto events = [&] { return star.take(Method::kSend); };
  star.listen(star.host(2).node);
  star.edit_port({1, 2}, 1, [](Bytes) {});
  BOOST_TEST(events().empty());

  star.set_driver_state(star.host(2), true, false);
  star.get(port_info::kId, 1, {1, 2});
  BOOST_TEST(events().empty());
  for (const bool reregister : {true, false}) {
    star.edit_port({1, 2}, 1,
                   [=](Bytes data) { port_info::kClientReregister.set(data, reregister); });
    const chip::MadDescriptor event = events().at(0);
    BOOST_TEST((event.command && event.port == PortNumber{1}));
    BOOST_TEST(port_event::kClientReregister.get(smp::data(event.mad)) == reregister);
  }
  set_pkey(star, {1, 2}, 0, PKey{0x8001});
  star.fill(guid_info::kId, 0, {1, 2}, 1);
  star.platform.unplug(star.host(2));
  star.run();
  BOOST_TEST(events().size() == 3U);
}

BOOST_AUTO_TEST_CASE(an_operators_change_shows_without_a_link_bounce) {
  Star star;
  star.manager.bring_up();
  star.set_driver_state(star.host(2), true, false);
  const auto noticed = [&] {
    const bool changed =
        switch_info::kPortStateChange.get(smp::data(star.get(switch_info::kId, 0, {1})));
    star.set(switch_info::kId, 0, {1},
             [](Bytes data) { switch_info::kPortStateChange.set(data, true); });
    return changed;
  };
  noticed();
  BOOST_TEST(!noticed());
  star.platform.set_address(star.host(2), Lid{64}, 1);
  BOOST_TEST(noticed());
  star.platform.set_port_guid(star.host(2), Guid{0x77});
  BOOST_TEST(noticed());
  star.platform.set_node_guid(star.host(2).node, Guid{0x76});
  BOOST_TEST(noticed());
  star.platform.set_node_guid(star.hub(0).node, Guid{0x75});
  BOOST_TEST(noticed());
  BOOST_TEST(star.take(Method::kSend).size() == 3U);

  const Mad info = star.get(node_info::kId, 0, {1, 2});
  BOOST_TEST(raw(node_info::kPortGuid.get(smp::data(info))) == 0x77U);
  BOOST_TEST(raw(node_info::kNodeGuid.get(smp::data(info))) == 0x76U);
  BOOST_TEST(raw(star.port_field({1, 2}, 1, port_info::kLid)) == 64);
  BOOST_TEST((star.port_field({1, 2}, 1, port_info::kState) == PortState::kActive));
  BOOST_CHECK_THROW(star.platform.set_address(star.host(2), Lid{0xC000}, 0), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(a_link_trap_repeats_until_it_is_repressed) {
  Star star;
  star.manager.bring_up();
  star.listen(star.host(1).node);
  star.platform.unplug(star.hub(3));
  star.run(milliseconds(5000));
  auto traps = star.take(Method::kTrap);
  BOOST_TEST_REQUIRE(traps.size() == 7U);
  BOOST_TEST(raw(notice::link_state_changed::kSwitch.get(smp::data(traps[0].mad))) ==
             raw(star.lid(star.hub(0))));

  // The repression of an earlier trap does not silence a later one.
  star.platform.unplug(star.hub(4));
  repress(star, traps[0]);
  star.run(milliseconds(11));
  traps = star.take(Method::kTrap);
  BOOST_TEST_REQUIRE(traps.size() == 2U);
  repress(star, traps[0]);
  star.run(milliseconds(5000));
  BOOST_TEST(star.inbox.empty());
  BOOST_TEST(star.platform.calendar().next_event_time().count == kNever.count);
}

BOOST_AUTO_TEST_CASE(a_new_manager_is_announced_even_to_its_own_port) {
  Star star;
  star.manager.bring_up();
  // The built-in manager makes way.
  star.set_driver_state(star.host(1), false, false);
  only_trap(star, notice::Trap::kLocalChanges);
  for (const PortRef port : {star.host(1), star.host(3), star.hub(0)}) {
    star.set_driver_state(port, false, true);
    const Mad trap = only_trap(star, notice::Trap::kLocalChanges);
    BOOST_TEST(raw(notice::kIssuer.get(smp::data(trap))) == raw(star.lid(port)));
    BOOST_TEST((notice::local_changes::kCapabilityMask.get(smp::data(trap)) & port_info::kIsSm) !=
               0U);
  }
  star.run(milliseconds(100));
  BOOST_TEST(star.inbox.empty());
}

BOOST_AUTO_TEST_CASE(an_m_key_guards_a_port_until_its_lease_ends) {
  using namespace port_info;
  constexpr std::uint64_t kKey = 0x1234'5678'9ABC;
  Star star;
  star.manager.bring_up();
  const auto ask = [&](Method method, std::uint64_t key, const Mad& info = {}) {
    Mad smp = Fabric::request(method, kId, 1, {1, 2});
    std::ranges::copy(smp::data(info), smp::data(smp).begin());
    smp::kMKey.set(smp, key);
    return star.exchange(smp);
  };
  const auto protect = [&](unsigned level) {
    Mad info = ask(Method::kGet, kKey).value();
    kPhysicalState.set(smp::data(info), PhysicalState::kNoChange);
    kMKey.set(smp::data(info), kKey);
    kMKeyProtectBits.set(smp::data(info), level);
    kMKeyLeasePeriod.set(smp::data(info), 2);
    BOOST_TEST((mad::kStatus.get(ask(Method::kSet, kKey, info).value()) == MadStatus::kOk));
  };
  const auto key_seen = [&](std::uint64_t key) {
    return kMKey.get(smp::data(ask(Method::kGet, key).value()));
  };

  protect(0);
  BOOST_TEST(key_seen(0) == kKey);
  BOOST_TEST(!ask(Method::kSet, 7));
  BOOST_TEST(notice::bad_m_key::kMKey.get(smp::data(only_trap(star, notice::Trap::kBadMKey))) ==
             7U);
  protect(1);
  BOOST_TEST(key_seen(0) == 0U);
  BOOST_TEST(key_seen(kKey) == kKey);
  protect(2);
  BOOST_TEST(!ask(Method::kGet, 0));
  const Mad own = star.command(star.host(2), lid_routed(Method::kGet, kId));
  BOOST_TEST(kMKeyViolations.get(smp::data(own)) == 2U);

  // The manager's word stops the lease, and the next violation starts it again.
  BOOST_TEST(key_seen(kKey) == kKey);
  star.run(milliseconds(3000));
  BOOST_TEST(!ask(Method::kGet, 0));
  star.run(milliseconds(1900));
  BOOST_TEST(!ask(Method::kGet, 0));
  star.run(milliseconds(200));
  BOOST_TEST(key_seen(0) == kKey);
}

BOOST_AUTO_TEST_CASE(partitions_are_enforced_where_the_manager_says) {
  Star star;
  star.manager.bring_up();
  const auto burst = [&] {
    star.send(2, 3, 10);
    star.run(milliseconds(1100));
  };
  set_pkey(star, {1, 2}, 0, PKey{0x8005});
  star.send(2, 3, 10);
  star.run();
  BOOST_TEST(star.port_field({1, 3}, 1, port_info::kPKeyViolations) == 10U);
  const Mad at_host = only_trap(star, notice::Trap::kBadPKey);
  BOOST_TEST(raw(notice::bad_pkey::kKey.get(smp::data(at_host))) == 0x8005);

  set_pkey(star, {1, 3}, 0, PKey{0x0005});
  star.edit_port({1}, 3, [](Bytes data) { port_info::kEnforceOutbound.set(data, true); });
  star.send(2, 3, 10);
  star.run();
  BOOST_TEST(star.platform.counter(star.hub(3), kXmitConstraintErrors) == 10U);
  const Mad at_switch = only_trap(star, notice::Trap::kBadPKeyAtSwitchPort);
  BOOST_TEST(raw(notice::bad_pkey_at_switch::kPort.get(smp::data(at_switch))) == 3);

  // A limited member may not pass for a full one.
  set_pkey(star, {1}, 3, PKey{0x0005});
  set_pkey(star, {1}, 2, PKey{0x0005});
  star.edit_port({1}, 2, [](Bytes data) { port_info::kEnforceInbound.set(data, true); });
  burst();
  BOOST_TEST(star.platform.counter(star.hub(2), kRcvConstraintErrors) == 10U);
  BOOST_TEST(star.messages_delivered == 0U);

  set_pkey(star, {1}, 2, PKey{0x8005});
  burst();
  BOOST_TEST(star.messages_delivered == 10U);
}

BOOST_AUTO_TEST_CASE(speeds_and_widths_change_when_the_link_next_trains) {
  using namespace port_info;
  Star star({"fabric.link=4xEDR"});
  const auto rate = [&] {
    const auto status = star.platform.peek<regs::port::PhyStatus>(star.host(1));
    return formats::to_string({status.width, status.speed});
  };
  // It is the link that the response must cross.
  const auto retrain = [&] {
    star.edit_port({1}, 1, [](Bytes data) { kPhysicalState.set(data, PhysicalState::kPolling); });
    return rate();
  };
  const auto fdr10_active = [&] {
    return vendor_port_info::kLinkSpeedActive.get(
        smp::data(star.get(vendor_port_info::kId, 1, {1})));
  };
  star.edit_port({1}, 1, [](Bytes data) { kLinkSpeedExtEnabled.set(data, 30); });
  BOOST_TEST(rate() == "4xEDR");
  BOOST_TEST(fdr10_active() == 0U);
  BOOST_TEST(retrain() == "4xFDR10");
  BOOST_TEST(fdr10_active() == 1U);
  star.set(vendor_port_info::kId, 1, {1},
           [](Bytes data) { vendor_port_info::kChangeSpeed.set(data, true); });
  BOOST_TEST(retrain() == "4xQDR");
  star.edit_port({1}, 1, [](Bytes data) {
    kLinkSpeedEnabled.set(data, 3);
    kLinkWidthEnabled.set(data, 1);
  });
  BOOST_TEST(retrain() == "1xDDR");
  BOOST_TEST((star.edit_port({1}, 1, [](Bytes data) { kLinkWidthEnabled.set(data, 8); }) ==
              MadStatus::kInvalidValue));

  // Ends with nothing in common keep polling until one gives way.
  star.edit_port({1, 2}, 1, [](Bytes data) { kLinkWidthEnabled.set(data, 2); });
  star.edit_port({1}, 2, [](Bytes data) {
    kLinkWidthEnabled.set(data, 1);
    kPhysicalState.set(data, PhysicalState::kPolling);
  });
  BOOST_TEST((star.port_field({1}, 2, kState) == PortState::kDown));
  star.edit_port({1}, 2, [](Bytes data) { kLinkWidthEnabled.set(data, 255); });
  BOOST_TEST((star.port_field({1}, 2, kState) == PortState::kInit));
}

BOOST_AUTO_TEST_CASE(counters_follow_traffic_saturate_and_clear_one_by_one) {
  using namespace performance;
  constexpr std::uint64_t kWords = (Star::kMessageBytes + 32) / 4;
  Star star;
  star.manager.bring_up();
  ask_counters(star, star.hub(255), port_counters::kId, 0x1FFFF);
  ask_counters(star, star.hub(3), extended_counters::kId, 0xFF);
  star.sinks_wake_at = star.platform.calendar().now() + microseconds(200);
  star.send(2, 3, 300);
  star.send(4, 3, 200);
  star.run(milliseconds(1));

  Mad counters = ask_counters(star, star.hub(3), port_counters::kId);
  BOOST_TEST(value_at(counters, 24, 4) == 500 * kWords);
  BOOST_TEST(value_at(counters, 32, 4) == 500U);
  BOOST_TEST(value_at(counters, 40, 4) > 150'000U);
  BOOST_TEST(value_at(counters, 40, 4) < 200'000U);
  BOOST_TEST(value_at(ask_counters(star, star.hub(2), port_counters::kId), 36, 4) == 300U);
  BOOST_TEST(value_at(ask_counters(star, star.host(4), port_counters::kId), 32, 4) >= 200U);

  counters = ask_counters(star, star.hub(3), port_counters::kId, 1U << 12 | 1U << 16);
  BOOST_TEST(value_at(counters, 24, 4) + value_at(counters, 40, 4) == 0U);
  BOOST_TEST(value_at(counters, 32, 4) == 500U);
  counters = ask_counters(star, star.hub(3), extended_counters::kId);
  BOOST_TEST(value_at(counters, 8, 8) == 500 * kWords);
  BOOST_TEST(value_at(counters, 40, 8) == 500U);

  star.platform.set_counter(star.hub(2), kLinkDowned, 200);
  star.platform.set_counter(star.hub(3), kLinkDowned, 50);
  BOOST_TEST(value_at(ask_counters(star, star.hub(255), port_counters::kId), 7, 1) == 250U);
  star.platform.set_counter(star.hub(4), kLinkDowned, ~std::uint64_t{0});
  BOOST_TEST(value_at(ask_counters(star, star.hub(255), port_counters::kId), 7, 1) == 255U);
}

BOOST_AUTO_TEST_CASE(the_performance_agent_gives_details_and_refuses_the_rest) {
  using namespace performance;
  Star star;
  star.manager.bring_up();
  // A NIC would loop these back itself, so they are put straight on its link.
  for (unsigned i = 0; i < 3; ++i) {
    sim::Packet& packet = star.platform.packets().take();
    packet.dlid = star.lid(star.host(2));
    packet.destination_qp = Qpn{2};
    packet.set_payload_size(0);
    star.platform.chip(star.host(2).node).port(PortNumber{1}).egress().send(packet, PortNumber{});
  }
  star.send(2, 3, 5);
  star.platform.unplug(star.hub(3));
  star.run();
  BOOST_TEST(value_at(ask_counters(star, star.hub(2), rcv_error_details::kId), 14, 2) == 3U);
  BOOST_TEST(value_at(ask_counters(star, star.hub(2), port_counters::kId), 12, 2) == 3U);
  BOOST_TEST(value_at(ask_counters(star, star.hub(3), xmit_discard_details::kId), 4, 2) == 5U);
  BOOST_TEST(value_at(ask_counters(star, star.hub(3), port_counters::kId), 14, 2) == 5U);

  BOOST_TEST(value_at(ask_counters(star, star.hub(0), class_port_info::kId), 2, 2) == 0x1300U);
  BOOST_TEST(value_at(ask_counters(star, star.host(1), class_port_info::kId), 2, 2) == 0x1200U);
  for (const PortRef port : {star.hub(5), PortRef{star.host(2).node, kAllPorts}}) {
    BOOST_TEST((mad::kStatus.get(ask_counters(star, port, port_counters::kId)) ==
                MadStatus::kInvalidValue));
  }
  BOOST_TEST((mad::kStatus.get(ask_counters(star, star.hub(1), AttributeId{0x10})) ==
              MadStatus::kUnsupportedAttribute));
}

BOOST_AUTO_TEST_CASE(the_catalog_says_which_registers_answer) {
  Star star;
  for (const regs::catalog::Block& block : regs::catalog::kBlocks) {
    const std::string_view name = block.name;
    const NodeIndex node = name == "contexts" || name == "offload" || name == "pacing"
                               ? star.platform.topology().hosts().front()
                               : star.hub(0).node;
    for (const regs::catalog::Register& entry : block.registers) {
      regs::WordBytes word{};
      const std::uint32_t last =
          block.window.base + entry.offset + entry.count * entry.width / 8 - 4;
      if (entry.readable && !block.core_only) {
        BOOST_CHECK_NO_THROW(star.platform.peek(node, last, word));
      } else {
        BOOST_CHECK_THROW(star.platform.peek(node, last, word), std::out_of_range);
      }
    }
  }
}

}  // namespace verbena::platform
