#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "verbena/firmware/regs/uart.hpp"

namespace verbena::riscv {

// An NS16550A whose transmitter takes no time. It receives only in loopback.
class Uart {
 public:
  static constexpr std::uint32_t kRegisters = 8;

  bool is_interrupting() const { return cause() != Interrupt::kNone; }

  std::uint8_t peek(std::uint32_t offset) const;
  std::uint8_t load(std::uint32_t offset);
  // Returns the byte that goes out on the line, if one does.
  std::optional<char> store(std::uint32_t offset, std::uint8_t byte);

 private:
  // As IIR identifies them.
  enum class Interrupt : std::uint8_t {
    kNone = 1,
    kThrEmpty = 2,
    kReceived = 4,
    kLineStatus = 6,
    kReceiveTimeout = 12
  };

  Interrupt cause() const;
  std::uint8_t modem_status() const;
  std::optional<char> transmit(char byte);
  void control_fifos(std::uint8_t fcr);

  regs::uart::Lcr lcr_;
  regs::uart::Mcr mcr_{.outputs = 8};  // OUT2, as QEMU has it
  std::uint8_t ier_ = 0;
  std::uint8_t scratch_ = 0;
  std::array<std::uint8_t, 2> divisor_{12, 0};
  std::string received_;
  std::uint8_t trigger_level_ = 1;
  bool has_fifos_ = false;
  bool has_overrun_ = false;
  bool thr_has_emptied_ = false;  // since IIR last said so
};

}  // namespace verbena::riscv
