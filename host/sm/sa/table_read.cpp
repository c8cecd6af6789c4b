#include "verbena/host/sm/sa/table_read.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "verbena/firmware/wire/sa_records.hpp"
#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/qos_setup.hpp"

namespace verbena::sm {
namespace {

namespace sa = wire::sa;

// Each costs an SMP, and a sweep waits for them all.
constexpr std::size_t kMaxBlocksRead = 131'072;

// The bytes that name a block in its record, and in the header of the SMP that reads it.
struct BlockName {
  std::array<std::uint8_t, sa::kBlockOffset> record{};
  std::array<std::uint8_t, wire::mad::kHeaderBytes> smp{};
};

using OfferBlock = std::function<void(const BlockName&)>;

void guid_blocks(const Node& node, PortNumber number, const OfferBlock& offer) {
  const Port& port = node.ports[raw(number)];
  const unsigned guids = port.is_end_port() ? wire::port_info::kGuidCap.get(port.info) : 0;
  for (unsigned block = 0; block * wire::guid_info::kBlockEntries < guids; ++block) {
    BlockName name;
    sa::guid_record::kBlock.set(name.record, block);
    wire::mad::kModifier.set(name.smp, block);
    offer(name);
  }
}

void pkey_blocks(const Node& node, PortNumber number, const OfferBlock& offer) {
  const unsigned keys = node.ports[raw(number)].is_end_port()
                            ? wire::node_info::kPartitionCap.get(node.node_info)
                            : wire::switch_info::kPartitionEnforcementCap.get(node.switch_info);
  for (unsigned block = 0; block * wire::pkey_table::kBlockEntries < keys; ++block) {
    BlockName name;
    sa::pkey_record::kBlock.set(name.record, block);
    sa::pkey_record::kPort.set(name.record, number);
    wire::pkey_table::modifier::kBlock.set(name.smp, block);
    wire::pkey_table::modifier::kPort.set(name.smp, node.is_switch() ? raw(number) : 0);
    offer(name);
  }
}

void sl2vl_blocks(const Node& node, PortNumber output, const OfferBlock& offer) {
  if (!node.is_switch()) {
    return offer({});
  }
  for (unsigned input = 0; input <= node.port_count(); ++input) {
    BlockName name;
    sa::sl2vl_record::kInput.set(name.record, static_cast<PortNumber>(input));
    sa::sl2vl_record::kOutput.set(name.record, output);
    wire::sl2vl_table::modifier::kInput.set(name.smp, static_cast<PortNumber>(input));
    wire::sl2vl_table::modifier::kOutput.set(name.smp, output);
    offer(name);
  }
}

void arbitration_blocks(const Node& node, PortNumber number, const OfferBlock& offer) {
  namespace table = wire::vl_arbitration;
  const Port& port = node.ports[raw(number)];
  if (!has_arbiter(port) || (number == kManagementPort && !node.has_enhanced_port0())) {
    return;
  }
  const unsigned low = wire::port_info::kVlArbitrationLowCap.get(port.info);
  const unsigned high = wire::port_info::kVlArbitrationHighCap.get(port.info);
  for (const auto& [block, exists] :
       {std::pair{table::Block::kLow, low > 0},
        std::pair{table::Block::kLowUpper, low > table::kBlockEntries},
        std::pair{table::Block::kHigh, high > 0},
        std::pair{table::Block::kHighUpper, high > table::kBlockEntries}}) {
    if (exists) {
      BlockName name;
      sa::arbitration_record::kPort.set(name.record, number);
      sa::arbitration_record::kBlock.set(name.record, block);
      table::modifier::kBlock.set(name.smp, block);
      table::modifier::kPort.set(name.smp, node.is_switch() ? number : PortNumber{});
      offer(name);
    }
  }
}

constexpr std::array<std::uint16_t, 12> kGuidLayout{16, 8, 8, 32, 64, 64, 64, 64, 64, 64, 64, 64};
constexpr std::array<std::uint16_t, 5> kPKeyLayout{16, 16, 8, 24, 512};
constexpr std::array<std::uint16_t, 5> kSl2VlLayout{16, 8, 8, 32, 64};
constexpr std::array<std::uint16_t, 5> kArbitrationLayout{16, 8, 8, 32, 512};

struct TableKind {
  wire::AttributeId record;
  wire::AttributeId table;
  Layout layout;
  ComponentMask port_components;  // which count only on a switch
  void (*list)(const Node&, PortNumber, const OfferBlock&);

  unsigned bytes() const { return std::reduce(layout.begin(), layout.end(), 0U) / 8; }
};

constexpr std::array kTableKinds{
    TableKind{sa::guid_record::kId, wire::guid_info::kId, kGuidLayout, 0, guid_blocks},
    TableKind{sa::pkey_record::kId, wire::pkey_table::kId, kPKeyLayout, 0b100, pkey_blocks},
    TableKind{sa::sl2vl_record::kId, wire::sl2vl_table::kId, kSl2VlLayout, 0b110, sl2vl_blocks},
    TableKind{sa::arbitration_record::kId, wire::vl_arbitration::kId, kArbitrationLayout, 0b10,
              arbitration_blocks}};

const TableKind& table_kind_of(const Query& query) {
  return *std::ranges::find(kTableKinds, query.attribute(), &TableKind::record);
}

}  // namespace

bool TableRead::answers(const Query& query) {
  return query.has_known_version() &&
         (query.method() == wire::Method::kGet || query.method() == wire::Method::kGetTable) &&
         std::ranges::count(kTableKinds, query.attribute(), &TableKind::record) != 0 &&
         (query.attribute() != sa::pkey_record::kId || query.is_trusted());
}

void TableRead::start(Done done) {
  if (!query_.has(sa::kRecordLidComponent)) {
    std::ranges::for_each(configuration_.end_ports(), [this](PortRef port) { list_blocks(port); });
  } else if (const auto port = configuration_.find(sa::kRecordLid.get(query_.record()))) {
    list_blocks(*port);
  }
  if (blocks_.size() > kMaxBlocksRead) {
    blocks_.clear();
    answer_.fail(sa::kNoResources);
  }
  queue_.forget_silent_routes();
  queue_.run({blocks_.size(), [this](std::size_t index) { read(blocks_[index]); },
              [this, then = std::move(done)] { then(response()); }});
}

// A switch's LID stands for all its ports.
void TableRead::list_blocks(PortRef end_port) {
  if (blocks_.size() > kMaxBlocksRead || !configuration_.shows(query_.requester, end_port)) {
    return;
  }
  const TableKind& kind = table_kind_of(query_);
  const Node& node = configuration_.subnet[end_port.node];
  const ComponentMask ignored =
      sa::kRecordLidComponent | (node.is_switch() ? 0 : kind.port_components);
  const Matcher matcher(kind.layout, query_.record(), query_.components() & ~ignored);
  const OfferBlock offer = [&](const BlockName& name) {
    if (matcher.matches(name.record)) {
      Block& block = blocks_.emplace_back(Block{end_port, wire::mad::kModifier.get(name.smp)});
      std::ranges::copy(name.record, block.record.begin());
      sa::kRecordLid.set(block.record, configuration_.subnet[end_port].lid);
    }
  };
  const unsigned last = node.is_switch() ? node.port_count() : raw(end_port.port);
  for (unsigned number = raw(end_port.port); number <= last; ++number) {
    kind.list(node, static_cast<PortNumber>(number), offer);
  }
}

// A port that refuses has no such table. One that is silent would leave a gap in the answer.
void TableRead::read(Block& block) {
  wire::Mad request = get_request(table_kind_of(query_).table);
  wire::mad::kModifier.set(request, block.modifier);
  queue_.submit(configuration_.subnet.route_to(block.agent), request,
                [this, &block](const wire::Mad* reply) {
                  if (reply == nullptr) {
                    answer_.fail(wire::MadStatus::kBusy);
                  } else if (succeeded(reply)) {
                    std::ranges::copy(data_of(*reply), block.record.begin() + sa::kBlockOffset);
                    block.was_read = true;
                  }
                });
}

std::vector<std::uint8_t> TableRead::response() {
  const TableKind& kind = table_kind_of(query_);
  const Matcher matcher(kind.layout, query_.record(),
                        query_.components() & ~(sa::kRecordLidComponent | kind.port_components));
  for (const Block& block : std::exchange(blocks_, {})) {
    const auto record = std::span(block.record).first(kind.bytes());
    if (block.was_read && !answer_.failed() && matcher.matches(record)) {
      answer_.add(record);
    }
  }
  return std::move(answer_).response();
}

}  // namespace verbena::sm
