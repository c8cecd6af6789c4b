#include "verbena/rtl_models/link/counters.hpp"

#include "verbena/rtl_models/link/port.hpp"

namespace verbena::link {

using enum PortCounter;

static_assert(regs::port::Counter::kCount == kPortCounters);

std::uint64_t Counters::running_total(PortCounter which) const {
  const regs::port::Storage& totals = port_.registers();
  switch (which) {
    case kXmitData:
    case kExtendedXmitData:
      return totals.xmit_words.value;
    case kRcvData:
    case kExtendedRcvData:
      return totals.rcv_words.value;
    case kXmitPackets:
    case kExtendedXmitPackets:
      return totals.xmit_packets.value;
    case kRcvPackets:
    case kExtendedRcvPackets:
      return totals.rcv_packets.value;
    case kUnicastXmitPackets:
      return totals.xmit_packets.value - totals.xmit_multicast.value;
    case kUnicastRcvPackets:
      return totals.rcv_packets.value - totals.rcv_multicast.value;
    case kMulticastXmitPackets:
      return totals.xmit_multicast.value;
    case kMulticastRcvPackets:
      return totals.rcv_multicast.value;
    case kXmitDiscards:
      return totals.xmit_discards.value;
    case kExcessiveBufferOverruns:
    case kBufferOverrunErrors:
      return totals.buffer_overruns.value;
    case kXmitWait:
      return static_cast<std::uint64_t>(port_.egress().time_stalled().count / sim::kCycle.count);
    default:
      return 0;
  }
}

std::uint64_t Counters::get(PortCounter which) const {
  return running_total(which) + (offsets_ ? offsets_->at(raw(which)) : 0);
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
}

void Counters::count_received(const sim::Packet& packet) {
  regs::port::Storage& totals = port_.registers();
  ++totals.rcv_packets.value;
  totals.rcv_words.value += packet.words();
  if (is_multicast(packet.dlid)) {
    ++totals.rcv_multicast.value;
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
