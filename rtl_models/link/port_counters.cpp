// The counters of performance management. The data path adds only to totals that never go back;
// clearing, and the counting of rare events, move an offset.

#include "verbena/rtl_models/link/port.hpp"

namespace verbena::link {

using enum PortCounter;

static_assert(regs::port::Counter::kCount == kPortCounters);

namespace {

DropReason drop_reason_of(PortCounter counter) {
  switch (counter) {
    case kLocalPhysicalErrors:
      return DropReason::kBadCrc;
    case kBufferOverrunErrors:
      return DropReason::kBufferOverrun;
    case kVlMappingErrors:
      return DropReason::kNoVl;
    case kNeighborMtuDiscards:
      return DropReason::kTooLarge;
    case kHeadOfQueueDiscards:
      return DropReason::kTooOld;
    case kXmitConstraintErrors:
      return DropReason::kBadPKey;
    default:
      return DropReason::kLinkDown;
  }
}

}  // namespace

std::uint64_t Port::running_total(PortCounter which) const {
  switch (which) {
    case kXmitData:
    case kExtendedXmitData:
      return registers_.xmit_words.value;
    case kRcvData:
    case kExtendedRcvData:
      return registers_.rcv_words.value;
    case kXmitPackets:
    case kExtendedXmitPackets:
      return registers_.xmit_packets.value;
    case kRcvPackets:
    case kExtendedRcvPackets:
      return registers_.rcv_packets.value;
    case kUnicastXmitPackets:
      return registers_.xmit_packets.value - registers_.xmit_multicast.value;
    case kUnicastRcvPackets:
      return registers_.rcv_packets.value - registers_.rcv_multicast.value;
    case kMulticastXmitPackets:
      return registers_.xmit_multicast.value;
    case kMulticastRcvPackets:
      return registers_.rcv_multicast.value;
    case kXmitDiscards:
      return registers_.xmit_discards.value;
    case kExcessiveBufferOverruns:
    case kBufferOverrunErrors:
      return registers_.buffer_overruns.value;
    case kXmitWait:
      return read(regs::port::XmitWait{}).value;
    default:
      return 0;
  }
}

std::uint64_t Port::counter(PortCounter which) const {
  return running_total(which) + (counter_offsets_ ? counter_offsets_->at(raw(which)) : 0);
}

void Port::set_counter(PortCounter which, std::uint64_t value) {
  count(which, value - counter(which));
}

void Port::count(PortCounter which, std::uint64_t events) {
  if (events != 0) {
    if (!counter_offsets_) {
      counter_offsets_ = std::make_unique<std::array<std::uint64_t, kPortCounters>>();
    }
    counter_offsets_->at(raw(which)) += events;
  }
}

// A detail counter is a part of a wider one.
void Port::refuse(sim::Packet& packet, PortCounter reason) {
  switch (reason) {
    case kInactiveDiscards:
    case kNeighborMtuDiscards:
    case kHeadOfQueueDiscards:
      ++registers_.xmit_discards.value;
      count(reason);
      break;
    case kVlMappingErrors:
      ++registers_.xmit_discards.value;
      if (packet.hold.port != nullptr) {
        packet.hold.port->count(reason);
      }
      break;
    case kBufferOverrunErrors:
      ++registers_.buffer_overruns.value;
      count(kRcvErrors);
      break;
    case kLocalPhysicalErrors:
      count(kRcvErrors);
      [[fallthrough]];
    default:
      count(reason);
  }
  owner_.packet_refused(*this, packet, drop_reason_of(reason));
}

regs::port::Counter Port::read(regs::port::Counter /*tag*/, unsigned index) const {
  return {counter(static_cast<PortCounter>(index))};
}

void Port::write(regs::port::CounterClear command) {
  if (raw(command.index) < kPortCounters) {
    set_counter(command.index, 0);
  }
}

}  // namespace verbena::link
