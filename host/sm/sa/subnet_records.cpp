#include "verbena/host/sm/sa/subnet_records.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "verbena/firmware/wire/sa_records.hpp"
#include "verbena/host/sm/switch_setup.hpp"

namespace verbena::sm {
namespace {

namespace sa = wire::sa;

// Makes the records that bear one end port's LID.
struct Source {
  const Configuration& configuration;
  const SmInfo& self;
  PortRef end_port;
  std::function<void(const Record&)> offer;

  const Subnet& subnet() const { return configuration.subnet; }
  const Node& node() const { return subnet()[end_port.node]; }

  Record record_with(unsigned offset = 0, wire::ConstBytes attribute = {}) const {
    Record record{};
    std::ranges::copy(attribute, record.begin() + offset);
    sa::kRecordLid.set(record, subnet()[end_port].lid);
    return record;
  }

  // A switch's LID stands for all its ports.
  template <class Visit>
  void for_each_port(Visit visit) const {
    const unsigned last = node().is_switch() ? node().port_count() : raw(end_port.port);
    for (unsigned number = raw(end_port.port); number <= last; ++number) {
      visit(static_cast<PortNumber>(number), node().ports[number]);
    }
  }
};

void node_records(const Source& source) {
  const Node& node = source.node();
  AttributeData info = node.node_info;
  if (!node.is_switch()) {
    wire::node_info::kPortGuid.set(info, source.subnet()[source.end_port].guid);
    wire::node_info::kLocalPort.set(info, source.end_port.port);
  }
  constexpr unsigned kInfoBytes =
      sa::node_record::kDescriptionOffset - sa::node_record::kNodeInfoOffset;
  Record record =
      source.record_with(sa::node_record::kNodeInfoOffset, std::span(info).first(kInfoBytes));
  std::ranges::copy(node.description, record.begin() + sa::node_record::kDescriptionOffset);
  source.offer(record);
}

void port_info_records(const Source& source) {
  source.for_each_port([&](PortNumber number, const Port& port) {
    if (port.state() != PortState::kNoChange) {
      AttributeData info = port.info;
      wire::port_info::kMKey.set(info, 0);
      Record record = source.record_with(sa::port_info_record::kPortInfoOffset, info);
      sa::port_info_record::kPort.set(record, number);
      source.offer(record);
    }
  });
}

void switch_info_records(const Source& source) {
  if (source.node().is_switch()) {
    source.offer(
        source.record_with(sa::switch_info_record::kSwitchInfoOffset, source.node().switch_info));
  }
}

void linear_table_records(const Source& source) {
  const PackedTable& table = source.configuration.routes.unicast[raw(source.end_port.node)];
  for (unsigned block = 0; block < table.block_count(); ++block) {
    Record record = source.record_with(sa::linear_table_record::kTableOffset, table.block(block));
    sa::linear_table_record::kBlock.set(record, block);
    source.offer(record);
  }
}

void multicast_table_records(const Source& source) {
  namespace mft = wire::multicast_table;
  const Routes& routes = source.configuration.routes;
  const unsigned groups = source.node().is_switch() ? routes.multicast_groups : 0;
  const unsigned positions = mft::positions_for(source.node().port_count());
  for (unsigned block = 0; block * mft::kBlockEntries < groups; ++block) {
    for (unsigned position = 0; position < positions; ++position) {
      Record record = source.record_with(
          sa::kBlockOffset,
          multicast_block(routes.multicast[raw(source.end_port.node)], groups, block, position));
      sa::multicast_table_record::kPosition.set(record, position);
      sa::multicast_table_record::kBlock.set(record, block);
      source.offer(record);
    }
  }
}

void sm_info_records(const Source& source) {
  const auto offer = [&](const SmInfo& info) {
    source.offer(source.record_with(sa::sm_info_record::kSmInfoOffset, info.encode()));
  };
  if (source.end_port == source.subnet().manager) {
    offer(source.self);
  }
  for (const OtherManager& other : source.configuration.other_managers) {
    if (other.port == source.end_port) {
      offer(other.info);
    }
  }
}

void link_records(const Source& source) {
  source.for_each_port([&](PortNumber number, const Port& port) {
    if (port.peer) {
      const Node& far = source.subnet()[port.peer->node];
      Record record = source.record_with();
      sa::link_record::kFromPort.set(record, number);
      sa::link_record::kToPort.set(record, port.peer->port);
      sa::link_record::kToLid.set(record,
                                  far.ports[far.is_switch() ? 0 : raw(port.peer->port)].lid);
      source.offer(record);
    }
  });
}

using Widths = std::uint16_t[];
constexpr Widths kNodeLayout{16, 16, 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512};
constexpr Widths kPortInfoLayout{16, 8, 8, 64, 64, 16, 16, 32, 16, 16, 8,  8,  8, 8, 4,
                                 4,  4, 4, 2,  3,  3,  4,  4,  4,  4,  4,  4,  8, 8, 8,
                                 4,  4, 3, 5,  4,  1,  1,  1,  1,  16, 16, 16, 8, 1, 2,
                                 5,  3, 5, 4,  4,  16, 8,  24, 16, 4,  4,  3,  5};
constexpr Widths kSwitchInfoLayout{16, 16, 16, 16, 16, 16, 8, 8, 8, 5, 1,
                                   2,  16, 16, 1,  1,  1,  1, 1, 3, 8, 16};
constexpr Widths kLinearTableLayout{16, 16, 32, 512};
constexpr Widths kMulticastTableLayout{16, 4, 3, 9, 32, 512};
constexpr Widths kSmInfoLayout{16, 16, 64, 64, 32, 4, 4};
constexpr Widths kLinkLayout{16, 8, 8, 16};

struct Kind {
  wire::AttributeId attribute;
  Layout layout;
  void (*make)(const Source&);

  // Padded to whole units of 8 bytes.
  unsigned bytes() const { return (std::reduce(layout.begin(), layout.end(), 0U) + 63) / 64 * 8; }
};

constexpr std::array kKinds{
    Kind{sa::node_record::kId, kNodeLayout, node_records},
    Kind{sa::port_info_record::kId, kPortInfoLayout, port_info_records},
    Kind{sa::switch_info_record::kId, kSwitchInfoLayout, switch_info_records},
    Kind{sa::linear_table_record::kId, kLinearTableLayout, linear_table_records},
    Kind{sa::multicast_table_record::kId, kMulticastTableLayout, multicast_table_records},
    Kind{sa::sm_info_record::kId, kSmInfoLayout, sm_info_records},
    Kind{sa::link_record::kId, kLinkLayout, link_records}};

Matcher port_info_matcher(const Query& query, ComponentMask components) {
  namespace record = sa::port_info_record;
  const auto in_record = [](wire::Field<> field) {
    return wire::Field<>{field.offset + record::kPortInfoOffset * 8, field.width};
  };
  Matcher matcher(kPortInfoLayout, query.record(), components & ~record::component::kOptions);
  if (query.has(record::component::kCapabilityMask) &&
      record::modifier::kMatchCapabilityBits.get(query.mad)) {
    matcher.allow_more_bits(in_record(wire::port_info::kCapabilityMask));
  }
  if (query.has(record::component::kCapabilityMask2) &&
      record::modifier::kMatchCapability2Bits.get(query.mad)) {
    matcher.allow_more_bits(in_record(wire::port_info::kCapabilityMask2));
  }
  return matcher;
}

// A query may name a port by any LID of its range. The record's own LID picks the sources instead.
Matcher matcher_for(const Kind& kind, const Configuration& configuration, Query query) {
  const ComponentMask components = query.components() & ~sa::kRecordLidComponent;
  if (kind.attribute == sa::port_info_record::kId) {
    return port_info_matcher(query, components);
  }
  if (kind.attribute == sa::link_record::kId) {
    if (const auto to = configuration.find(sa::link_record::kToLid.get(query.record()))) {
      sa::link_record::kToLid.set(sa::data(query.mad), configuration.subnet[*to].lid);
    }
  }
  return {kind.layout, query.record(), components};
}

}  // namespace

bool is_subnet_record(wire::AttributeId attribute) {
  return std::ranges::count(kKinds, attribute, &Kind::attribute) != 0;
}

void find_subnet_records(const Configuration& configuration, const SmInfo& self, const Query& query,
                         Answer& answer) {
  const Kind& kind =
      *std::ranges::find(kKinds, wire::mad::kAttribute.get(query.mad), &Kind::attribute);
  const Matcher matcher = matcher_for(kind, configuration, query);
  Source source{configuration, self, {}, [&, bytes = kind.bytes()](const Record& padded) {
                  if (const auto record = std::span(padded).first(bytes); matcher.matches(record)) {
                    answer.add(record);
                  }
                }};
  const auto search = [&](PortRef end_port) {
    if (!answer.failed() && configuration.shows(query.requester, end_port)) {
      source.end_port = end_port;
      kind.make(source);
    }
  };
  if (!query.has(sa::kRecordLidComponent)) {
    std::ranges::for_each(configuration.end_ports(), search);
  } else if (const auto port = configuration.find(sa::kRecordLid.get(query.record()))) {
    search(*port);
  }
}

}  // namespace verbena::sm
