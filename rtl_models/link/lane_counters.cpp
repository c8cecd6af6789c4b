#include "verbena/rtl_models/link/lane_counters.hpp"

#include <algorithm>

#include "verbena/firmware/wire/congestion.hpp"
#include "verbena/rtl_models/link/port.hpp"

namespace verbena::link {
namespace {

constexpr std::uint32_t kSmpWords = wire::packet_bytes(wire::kMadBytes, true, false) / 4;

}  // namespace

std::uint64_t LaneCounters::get(const Port& port, Kind kind, unsigned lane) const {
  const std::uint64_t counted = count(port, kind, lane);
  return kind == Kind::kVlXmitWait ? counted / static_cast<std::uint64_t>(sim::kCycle.count)
                                   : counted;
}

void LaneCounters::clear(const Port& port, Kind kind, unsigned lane) {
  add(kind, lane, -count(port, kind, lane));
}

void LaneCounters::clear_all(const Port& port) {
  for (unsigned kind = 0; kind < wire::performance::kLaneCounters; ++kind) {
    for (unsigned lane = 0; lane < wire::performance::kLanes; ++lane) {
      clear(port, static_cast<Kind>(kind), lane);
    }
  }
}

[[gnu::noinline]] void LaneCounters::count_sent(const sim::Packet& packet) {
  move(Kind::kSlXmitData, raw(packet.sl), packet.words());
}

[[gnu::noinline]] void LaneCounters::count_received(const sim::Packet& packet) {
  move(Kind::kSlRcvData, raw(packet.sl), packet.words());
  if (packet.vl == kManagementVl && packet.words() == kSmpWords) {
    ++smps_received_;
  } else {
    move(Kind::kVlRcvPackets, raw(packet.vl), 1);
    move(Kind::kVlRcvData, raw(packet.vl), packet.words());
  }
}

[[gnu::noinline]] void LaneCounters::count_marks(const sim::Packet& packet) {
  add(Kind::kSlRcvFecn, raw(packet.sl), (packet.marks & wire::congestion::kFecn) != 0 ? 1 : 0);
  add(Kind::kSlRcvBecn, raw(packet.sl), (packet.marks & wire::congestion::kBecn) != 0 ? 1 : 0);
}

// Several VLs may wait at once, so VL 0 gives up only the stalls in which it had no data.
[[gnu::noinline]] void LaneCounters::set_stalled(unsigned vls, Picoseconds time) {
  Table& state = table();
  if (state.stalled_vls != 0 && time > state.stalled_since) {
    const auto waited = static_cast<std::uint64_t>((time - state.stalled_since).count);
    add(Kind::kVlXmitWait, 0, -waited);
    for (unsigned vl = 0; state.stalled_vls >> vl != 0; ++vl) {
      add(Kind::kVlXmitWait, vl, (state.stalled_vls >> vl & 1) * waited);
    }
  }
  state.stalled_vls = vls;
  state.stalled_since = time;
}

LaneCounters::Table& LaneCounters::table() {
  if (!table_) {
    table_ = std::make_unique<Table>();
  }
  return *table_;
}

void LaneCounters::add(Kind kind, unsigned lane, std::uint64_t amount) {
  if (amount != 0) {
    std::vector<Row>& rows = table().rows;
    if (lane >= rows.size()) {
      rows.resize(lane + 1);
    }
    rows[lane][raw(kind)] += amount;
  }
}

void LaneCounters::move(Kind kind, unsigned lane, std::uint64_t amount) {
  if (lane != 0) {
    add(kind, lane, amount);
    add(kind, 0, -amount);
  }
}

// Waits are in picoseconds here.
std::uint64_t LaneCounters::count(const Port& port, Kind kind, unsigned lane) const {
  std::uint64_t sum = from_totals(port, kind, lane);
  if (table_ && lane < table_->rows.size()) {
    sum += table_->rows[lane][raw(kind)];
  }
  if (table_ && kind == Kind::kVlXmitWait && table_->stalled_vls != 0) {
    const Picoseconds now = port.calendar().now();
    const auto so_far =
        static_cast<std::uint64_t>((now - std::min(table_->stalled_since, now)).count);
    sum += (table_->stalled_vls >> lane & 1) * so_far - (lane == 0 ? so_far : 0);
  }
  return sum;
}

std::uint64_t LaneCounters::from_totals(const Port& port, Kind kind, unsigned lane) const {
  const regs::port::Storage& totals = port.registers();
  const auto share = [lane](std::uint64_t total, std::uint64_t on_vl15) -> std::uint64_t {
    if (lane == 0) {
      return total - on_vl15;
    }
    return lane == raw(kManagementVl) ? on_vl15 : 0;
  };
  switch (kind) {
    case Kind::kSlXmitData:
      return share(totals.xmit_words.value, 0);
    case Kind::kSlRcvData:
      return share(totals.rcv_words.value, 0);
    case Kind::kVlRcvPackets:
      return share(totals.rcv_packets.value, smps_received_);
    case Kind::kVlRcvData:
      return share(totals.rcv_words.value, smps_received_ * kSmpWords);
    case Kind::kVlXmitWait:
      return share(static_cast<std::uint64_t>(port.egress().time_stalled().count), 0);
    default:
      return 0;
  }
}

}  // namespace verbena::link
