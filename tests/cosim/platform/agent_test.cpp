// The firmware's subnet management agent, as a host sees it through the modelled chips.

#include <fmt/core.h>

#include "fabric.hpp"
#include "support/seeds.hpp"
#include "verbena/firmware/regs/forwarding.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"

namespace verbena::platform {
namespace {

using namespace wire;

std::string text_of(const Mad& response) {
  return reinterpret_cast<const char*>(smp::data(response).data());
}

void mft_writes_past_the_end_change_nothing(unsigned which) {
  const unsigned ports = std::array{15U, 16U, 31U, 32U, 36U, 64U, 254U}[which];
  const unsigned positions = std::array{1U, 2U, 2U, 3U, 3U, 5U, 16U}[which];
  Fabric fabric(fmt::format("star:hosts={}", ports));
  const NodeIndex the_switch =
      fabric.scenario.topology[{fabric.manager.host(), PortNumber{1}}].peer->node;
  const auto bits_set = [&] {
    unsigned count = 0;
    for (unsigned i = 0; i < regs::forwarding::MulticastTable::kCount; ++i) {
      count += std::popcount(
          fabric.platform.peek<regs::forwarding::MulticastTable>({the_switch}, i).ports);
    }
    return count;
  };

  for (unsigned position = positions; position < 16; ++position) {
    BOOST_TEST(
        (fabric.fill(multicast_table::kId, position << 28, {1}, 0xFF) == MadStatus::kInvalidValue));
  }
  const Mad info = fabric.get(switch_info::kId, 0, {1});
  const unsigned blocks = switch_info::kMulticastFdbCap.get(smp::data(info)) / 32;
  BOOST_TEST((fabric.fill(multicast_table::kId, blocks, {1}, 0xFF) == MadStatus::kInvalidValue));
  BOOST_TEST((fabric.fill(multicast_table::kId, 0, {}, 0xFF) == MadStatus::kUnsupportedAttribute));
  BOOST_TEST(bits_set() == 0U);

  for (unsigned position = 0; position < positions; ++position) {
    BOOST_TEST((fabric.fill(multicast_table::kId, position << 28 | (blocks - 1), {1}, 0xFF) ==
                MadStatus::kOk));
  }
  BOOST_TEST(bits_set() == 32 * (ports + 1));
}

}  // namespace

VERBENA_SEEDED_CASES(mft_writes_past_the_end_change_nothing, 7)

BOOST_AUTO_TEST_CASE(directed_routes_reach_each_node_and_bad_ones_none) {
  Fabric fabric("star:hosts=3");
  BOOST_TEST(text_of(fabric.get(node_description::kId, 0, {})) == "h0");
  BOOST_TEST(text_of(fabric.get(node_description::kId, 0, {1})) == "sw0");
  BOOST_TEST(text_of(fabric.get(node_description::kId, 0, {1, 3})) == "h2");
  // No such port, port 0, through an adapter, and out of a port that the host is not using.
  for (const Path& path : {Path{1, 4}, Path{1, 0}, Path{1, 2, 1}, Path{2}}) {
    BOOST_TEST(!fabric.exchange(Fabric::request(Method::kGet, node_info::kId, 0, path)));
  }
}

BOOST_AUTO_TEST_CASE(lid_routes_work_once_the_subnet_is_up) {
  Fabric fabric("ring:switches=4,hosts=1");
  fabric.manager.bring_up();
  const auto& nodes = fabric.scenario.topology.nodes;
  const auto lid_of = [&](NodeIndex node) {
    const auto port = static_cast<PortNumber>(nodes[raw(node)].is_switch() ? 0 : 1);
    return fabric.platform.peek<regs::port::Address>({node, port}).lid;
  };
  for (std::uint32_t index = 0; index < nodes.size(); ++index) {
    Mad smp = Fabric::request(Method::kGet, node_description::kId, 0, {});
    mad::kClass.set(smp, MadClass::kLidRouted);
    BOOST_TEST(text_of(fabric.exchange(smp, lid_of(NodeIndex{index})).value()) ==
               nodes[index].description);

    // By LID to a switch, then directed to its host.
    if (nodes[index].is_switch()) {
      smp = Fabric::request(Method::kGet, node_description::kId, 0, {1});
      smp::kDrSlid.set(smp, lid_of(fabric.manager.host()));
      BOOST_TEST(text_of(fabric.exchange(smp, lid_of(NodeIndex{index})).value()) ==
                 nodes[raw(nodes[index].ports[1].peer->node)].description);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_port_goes_through_its_states_in_order) {
  using namespace port_info;
  Fabric fabric("star:hosts=2");
  const auto state = [&](const Path& path, unsigned port) {
    return kState.get(smp::data(fabric.get(kId, port, path)));
  };
  const auto enter = [&](PortState next) {
    return fabric.set(kId, 2, {1}, [&](Bytes data) { kState.set(data, next); });
  };
  const auto phy = [&](PhysicalState next) {
    fabric.set(kId, 2, {1}, [&](Bytes data) { kPhysicalState.set(data, next); });
  };
  BOOST_TEST((state({1}, 2) == PortState::kInit));
  BOOST_TEST((enter(PortState::kActive) == MadStatus::kInvalidValue));
  BOOST_TEST((enter(PortState::kArmed) == MadStatus::kOk));
  BOOST_TEST((enter(PortState::kActive) == MadStatus::kOk));
  BOOST_TEST((state({1}, 2) == PortState::kActive));
  BOOST_TEST((enter(PortState::kInit) == MadStatus::kInvalidValue));
  BOOST_TEST((enter(PortState::kDown) == MadStatus::kOk));
  BOOST_TEST((state({1}, 2) == PortState::kInit));

  phy(PhysicalState::kDisabled);
  BOOST_TEST((state({1}, 2) == PortState::kDown));
  BOOST_TEST(!fabric.exchange(Fabric::request(Method::kGet, kId, 0, {1, 2})));
  phy(PhysicalState::kPolling);
  BOOST_TEST((state({1, 2}, 0) == PortState::kInit));
}

BOOST_AUTO_TEST_CASE(tables_read_back_and_refuse_what_is_out_of_range) {
  Fabric fabric("star:hosts=4");
  struct Table {
    AttributeId attribute;
    std::uint32_t inside, neighbour, outside;
    unsigned last_byte;
  };
  for (const Table& table :
       {Table{linear_table::kId, 767, 766, 768, 63},
        Table{pkey_table::kId, 4 << 16, 3 << 16, 5 << 16, 63}, Table{pkey_table::kId, 1, 0, 2, 63},
        Table{sl2vl_table::kId, 0x0304, 0x0204, 0x0305, 7},
        Table{vl_arbitration::kId, 0x40002, 0x20002, 0x50002, 61}}) {
    const auto byte_at = [&](std::uint32_t modifier) {
      return smp::data(fabric.get(table.attribute, modifier, {1}))[table.last_byte];
    };
    BOOST_TEST((fabric.fill(table.attribute, table.inside, {1}, 0x02) == MadStatus::kOk));
    BOOST_TEST(
        (fabric.fill(table.attribute, table.outside, {1}, 0x03) == MadStatus::kInvalidValue));
    BOOST_TEST(byte_at(table.inside) == 0x02);
    BOOST_TEST(byte_at(table.neighbour) != 0x02);
  }

  BOOST_TEST((fabric.fill(guid_info::kId, 0, {}, 0x11) == MadStatus::kOk));
  const Mad guids = fabric.get(guid_info::kId, 0, {});
  BOOST_TEST(raw(guid_info::kGuids[0].get(smp::data(guids))) ==
             raw(fabric.scenario.topology[fabric.manager.host()].ports[1].guid));
  BOOST_TEST(raw(guid_info::kGuids[7].get(smp::data(guids))) == 0x1111'1111'1111'1111U);
}

}  // namespace verbena::platform
