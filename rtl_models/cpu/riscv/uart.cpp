#include "verbena/rtl_models/cpu/riscv/uart.hpp"

#include <utility>

namespace verbena::riscv {

namespace uart = regs::uart;

// The line is silent at once, so bytes below the trigger level have always timed out.
Uart::Interrupt Uart::cause() const {
  const auto enabled = uart::Ier::decode(ier_);
  if (enabled.line_status && has_overrun_) {
    return Interrupt::kLineStatus;
  }
  if (enabled.received && !received_.empty()) {
    return received_.size() >= trigger_level_ ? Interrupt::kReceived : Interrupt::kReceiveTimeout;
  }
  return enabled.thr_empty && thr_has_emptied_ ? Interrupt::kThrEmpty : Interrupt::kNone;
}

// In loopback DTR shows as DSR, RTS as CTS, OUT1 as RI and OUT2 as DCD.
std::uint8_t Uart::modem_status() const {
  constexpr unsigned kCtsDsrAndDcd = 0xB0;
  const unsigned outputs = mcr_.outputs;
  return static_cast<std::uint8_t>(mcr_.loopback ? (outputs & 1) << 5 | (outputs & 2) << 3 |
                                                       (outputs & 12) << 4
                                                 : kCtsDsrAndDcd);
}

std::uint8_t Uart::peek(std::uint32_t offset) const {
  constexpr unsigned kFifosAreOn = 0xC0;
  if (lcr_.dlab && offset < divisor_.size()) {
    return divisor_[offset];
  }
  switch (offset) {
    case uart::Data::kPlace.offset:
      return received_.empty() ? 0 : static_cast<std::uint8_t>(received_.front());
    case uart::Ier::kPlace.offset:
      return ier_;
    case uart::IirFcr::kPlace.offset:
      return static_cast<std::uint8_t>(raw(cause()) | (has_fifos_ ? kFifosAreOn : 0));
    case uart::Lcr::kPlace.offset:
      return lcr_.encode();
    case uart::Mcr::kPlace.offset:
      return mcr_.encode();
    case uart::Lsr::kPlace.offset:
      return uart::Lsr{!received_.empty(), has_overrun_, true, true}.encode();
    case uart::Msr::kPlace.offset:
      return modem_status();
    default:
      return scratch_;
  }
}

std::uint8_t Uart::load(std::uint32_t offset) {
  const std::uint8_t byte = peek(offset);
  if (offset == uart::Data::kPlace.offset && !lcr_.dlab) {
    received_.erase(0, 1);
  } else if (offset == uart::IirFcr::kPlace.offset && cause() == Interrupt::kThrEmpty) {
    thr_has_emptied_ = false;
  } else if (offset == uart::Lsr::kPlace.offset) {
    has_overrun_ = false;
  }
  return byte;
}

std::optional<char> Uart::store(std::uint32_t offset, std::uint8_t byte) {
  if (lcr_.dlab && offset < divisor_.size()) {
    divisor_[offset] = byte;
    return std::nullopt;
  }
  switch (offset) {
    case uart::Data::kPlace.offset:
      return transmit(static_cast<char>(byte));
    case uart::Ier::kPlace.offset:
      thr_has_emptied_ = thr_has_emptied_ || !uart::Ier::decode(ier_).thr_empty;
      ier_ = byte & 0x0F;
      break;
    case uart::IirFcr::kPlace.offset:
      control_fifos(byte);
      break;
    case uart::Lcr::kPlace.offset:
      lcr_ = uart::Lcr::decode(byte);
      break;
    case uart::Mcr::kPlace.offset:
      mcr_ = uart::Mcr::decode(byte);
      break;
    case uart::Scr::kPlace.offset:
      scratch_ = byte;
      break;
    default:
      break;
  }
  return std::nullopt;
}

std::optional<char> Uart::transmit(char byte) {
  constexpr std::size_t kFifoBytes = 16;
  thr_has_emptied_ = true;
  if (!mcr_.loopback) {
    return byte;
  }
  // A full FIFO loses the new byte, and the single receive buffer loses the old one.
  const bool is_full = received_.size() >= (has_fifos_ ? kFifoBytes : 1);
  has_overrun_ = has_overrun_ || is_full;
  if (!has_fifos_) {
    received_ = byte;
  } else if (!is_full) {
    received_ += byte;
  }
  return std::nullopt;
}

void Uart::control_fifos(std::uint8_t fcr) {
  constexpr std::array<std::uint8_t, 4> kTriggerLevels{1, 4, 8, 14};
  const bool are_switched = std::exchange(has_fifos_, (fcr & 1) != 0) != ((fcr & 1) != 0);
  if (are_switched || (fcr & 2) != 0) {
    received_.clear();
  }
  thr_has_emptied_ = thr_has_emptied_ || are_switched || (fcr & 4) != 0;
  trigger_level_ = has_fifos_ ? kTriggerLevels[fcr >> 6] : 1;
}

}  // namespace verbena::riscv
