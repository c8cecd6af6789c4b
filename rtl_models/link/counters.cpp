#include "verbena/rtl_models/link/counters.hpp"

#include "verbena/rtl_models/link/port.hpp"

namespace verbena::link {

using enum PortCounter;

static_assert(regs::port::Counter::kCount == kPortCounters);

namespace {

std::uint64_t running_total(PortCounter which,
                            const std::function<std::uint64_t(std::uint32_t)>& total_at) {
  using namespace regs::port;
  switch (which) {
    case kXmitData:
    case kExtendedXmitData:
      return total_at(XmitWords::kPlace.offset);
    case kRcvData:
    case kExtendedRcvData:
      return total_at(RcvWords::kPlace.offset);
    case kXmitPackets:
    case kExtendedXmitPackets:
      return total_at(XmitPackets::kPlace.offset);
    case kRcvPackets:
    case kExtendedRcvPackets:
      return total_at(RcvPackets::kPlace.offset);
    case kUnicastXmitPackets:
      return total_at(XmitPackets::kPlace.offset) - total_at(XmitMulticast::kPlace.offset);
    case kUnicastRcvPackets:
      return total_at(RcvPackets::kPlace.offset) - total_at(RcvMulticast::kPlace.offset);
    case kMulticastXmitPackets:
      return total_at(XmitMulticast::kPlace.offset);
    case kMulticastRcvPackets:
      return total_at(RcvMulticast::kPlace.offset);
    case kXmitDiscards:
      return total_at(XmitDiscards::kPlace.offset);
    case kExcessiveBufferOverruns:
    case kBufferOverrunErrors:
      return total_at(BufferOverruns::kPlace.offset);
    case kXmitWait:
      return total_at(XmitWait::kPlace.offset);
    default:
      return 0;
  }
}

}  // namespace

std::uint64_t Counters::get(PortCounter which) const {
  return get(which, [this](std::uint32_t offset) { return total(offset); });
}

std::uint64_t Counters::total(std::uint32_t offset) const {
  regs::WordBytes low{};
  regs::WordBytes high{};
  port_.read_registers(offset, low);
  port_.read_registers(offset + 4, high);
  return std::uint64_t{regs::get_word(high)} << 32 | regs::get_word(low);
}

std::uint64_t Counters::get(PortCounter which,
                            const std::function<std::uint64_t(std::uint32_t)>& total_at) const {
  return running_total(which, total_at) + (offsets_ ? offsets_->at(raw(which)) : 0);
}

void Counters::add(PortCounter which, std::uint64_t events) {
  if (events != 0) {
    if (!offsets_) {
      offsets_ = std::make_unique<std::array<std::uint64_t, kPortCounters>>();
    }
    offsets_->at(raw(which)) += events;
  }
}

void Counters::count_sent(const sim::Packet& packet) {
  regs::port::Storage& totals = port_.registers();
  ++totals.xmit_packets.value;
  totals.xmit_words.value += packet.words();
  if (is_multicast(packet.dlid)) {
    ++totals.xmit_multicast.value;
  }
  if (packet.sl != Sl{}) [[unlikely]] {
    port_.lane_counters().count_sent(packet);
  }
}

void Counters::count_received(const sim::Packet& packet) {
  regs::port::Storage& totals = port_.registers();
  ++totals.rcv_packets.value;
  totals.rcv_words.value += packet.words();
  if (is_multicast(packet.dlid)) {
    ++totals.rcv_multicast.value;
  }
  if ((raw(packet.sl) | raw(packet.vl)) != 0) [[unlikely]] {
    port_.lane_counters().count_received(packet);
  }
}

DropReason Counters::count_discard(const sim::Packet& packet, PortCounter detail) {
  regs::port::Storage& totals = port_.registers();
  switch (detail) {
    case kInactiveDiscards:
    case kNeighborMtuDiscards:
    case kHeadOfQueueDiscards:
      ++totals.xmit_discards.value;
      add(detail);
      if (detail == kHeadOfQueueDiscards) {
        port_.lane_counters().count_congestion_discard(packet.vl);
      }
      if (detail == kInactiveDiscards) {
        return DropReason::kLinkDown;
      }
      return detail == kNeighborMtuDiscards ? DropReason::kTooLarge : DropReason::kTooOld;
    case kVlMappingErrors:
      ++totals.xmit_discards.value;
      if (packet.hold.port != nullptr) {  // the detail belongs to the input
        packet.hold.port->counters().add(detail);
      }
      return DropReason::kNoVl;
    case kBufferOverrunErrors:
      ++totals.buffer_overruns.value;
      add(kRcvErrors);
      return DropReason::kBufferOverrun;
    case kLocalPhysicalErrors:
      add(kRcvErrors);
      add(detail);
      return DropReason::kBadCrc;
    default:
      add(detail);
      return detail == kXmitConstraintErrors ? DropReason::kBadPKey : DropReason::kLinkDown;
  }
}

std::uint64_t Counters::bytes_sent() const {
  const regs::port::Storage& totals = port_.registers();
  return totals.xmit_words.value * 4 + totals.xmit_packets.value * wire::kVcrcBytes;
}

std::uint64_t Counters::packets_marked() const {
  return port_.registers().xmit_marked.value;
}

}  // namespace verbena::link
