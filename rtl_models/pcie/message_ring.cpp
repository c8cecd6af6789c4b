#include "verbena/rtl_models/pcie/message_ring.hpp"

namespace verbena::pcie {

using entries::Error;
using regs::message_queue::Control;
using regs::message_queue::Doorbell;

void MessageRing::written(const Control& control) {
  constexpr unsigned kLog2Smallest = 9;
  constexpr unsigned kLog2Largest = 24;
  if (control.enable && (control.log2_bytes < kLog2Smallest || control.log2_bytes > kLog2Largest)) {
    registers_.control.enable = false;
    function_.errors.report(Error::kBadRegister, offset_in_bar(Control::kPlace), 0);
  }
  address_ = std::uint64_t{registers_.address_high.value} << 32 | registers_.address_low.value;
  host_position_ = position_ = 0;
  restarted();
}

void MessageRing::reset_registers() {
  registers_ = {};
  written(registers_.control);
}

void MessageRing::write(Doorbell doorbell) {
  const std::uint32_t advance = doorbell.value - host_position_;
  if (!is_enabled() || doorbell.value % kEntryBytes != 0 || advance > INT32_MAX) {
    function_.errors.report(Error::kBadDoorbell, offset_in_bar(Doorbell::kPlace), doorbell.value);
  } else if (advance > furthest_host_position() - host_position_) {
    function_.errors.report(Error::kQueueOverrun, raw(id_), doorbell.value);
  } else {
    host_position_ = doorbell.value;
    doorbell_rung();
  }
}

template <class Data, class Move>
bool MessageRing::transfer(std::uint32_t position, Data data, Move move) {
  const std::uint64_t ring = address_ + entries::kBytesOf<entries::QueueHeader>;
  const std::uint32_t offset = position & (ring_bytes() - 1);
  const std::size_t before_end = std::min<std::size_t>(data.size(), ring_bytes() - offset);
  return registers_.control.enable =
             move(ring + offset, data.first(before_end)) && move(ring, data.subspan(before_end));
}

bool MessageRing::read_ring(std::uint32_t position, wire::Bytes data) {
  return transfer(position, data, [this](std::uint64_t address, wire::Bytes part) {
    return function_.dma.read(kDriverSpace, address, part);
  });
}

bool MessageRing::write_ring(std::uint32_t position, wire::ConstBytes data) {
  return transfer(position, data, [this](std::uint64_t address, wire::ConstBytes part) {
    return function_.dma.write(kDriverSpace, address, part);
  });
}

bool MessageRing::publish_position(HostMemory::Purpose purpose) {
  return registers_.control.enable =
             is_enabled() &&
             function_.dma.write(kDriverSpace, address_, entries::encode(position_), purpose);
}

}  // namespace verbena::pcie
