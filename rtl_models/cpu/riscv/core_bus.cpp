// What answers the core below RAM: its own devices, and the chip's bus.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "verbena/firmware/regs/cpu.hpp"
#include "verbena/firmware/regs/finisher.hpp"
#include "verbena/firmware/regs/node.hpp"
#include "verbena/rtl_models/cpu/register_names.hpp"
#include "verbena/rtl_models/cpu/riscv/core.hpp"

namespace verbena::cpu {
namespace {

constexpr tlm::tlm_command command_for(bool write) {
  return write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND;
}

constexpr bool may_be_own(std::uint32_t address) {
  return address < regs::node::kWindow.base || regs::cpu::kWindow.holds(address);
}

constexpr bool is_uart_register(std::uint32_t address, wire::ConstBytes data) {
  return address - regs::uart::kWindow.base < riscv::Uart::kRegisters && data.size() == 1;
}

constexpr bool is_aligned_word(std::uint32_t address, wire::ConstBytes data) {
  return data.size() == 4 && address % 4 == 0;
}

}  // namespace

// What the core's devices do not answer goes to the chip, so that it is among the last accesses.
bool Core::load(std::uint32_t address, wire::Bytes data) {
  return (may_be_own(address) && load_own(address, data)) || transfer(false, address, data);
}

bool Core::store(std::uint32_t address, wire::Bytes data) {
  if (may_be_own(address) && store_own(address, data)) {
    return state_ != State::kEnded;
  }
  return transfer(true, address, data);
}

bool Core::refuse(bool write, std::uint32_t address, wire::ConstBytes data) {
  refused_ = {.address = address,
              .word = data.size() == 4 ? regs::get_word(data) : 0,
              .bytes = static_cast<std::uint16_t>(data.size()),
              .write = write};
  return false;
}

bool Core::peek_own(std::uint32_t address, wire::Bytes data) const {
  using namespace regs;
  if (is_uart_register(address, data)) {
    data[0] = uart_.peek(uart::kWindow.offset(address));
    return true;
  }
  const Picoseconds time = state_ == State::kAwake ? now() : std::max(now(), calendar_.now());
  std::uint32_t word = 0;
  if (!is_aligned_word(address, data)) {
    return false;
  }
  if (regs::cpu::Time::kPlace.holds_word(address - regs::cpu::kWindow.base, data.size())) {
    word = static_cast<std::uint32_t>(time.count >> address % 8 * 8);
  } else if (plic::kWindow.holds(address)) {
    word = plic_.peek(plic::kWindow.offset(address));
  } else if (clint::kWindow.holds(address)) {
    word = clint_.load(clint::kWindow.offset(address), time);
  } else {
    return false;
  }
  std::memcpy(data.data(), &word, sizeof(word));
  return true;
}

// The reads that have a side effect, and then the rest.
bool Core::load_own(std::uint32_t address, wire::Bytes data) {
  using regs::cpu::Time;
  if (is_uart_register(address, data)) {
    data[0] = uart_.load(regs::uart::kWindow.offset(address));
    plic_.set_line(riscv::Plic::Source::kUart, uart_.is_interrupting());
    return true;
  }
  std::uint32_t word = peripherals_.time_high;
  if (!is_aligned_word(address, data)) {
    return false;
  }
  if (regs::plic::kWindow.holds(address)) {
    word = plic_.load(address - regs::plic::kWindow.base);
    hart_.set_pending(riscv::Cause::kExternalInterrupt, plic_.is_interrupting());
  } else if (address == Time::kPlace.address()) {
    word = static_cast<std::uint32_t>(now().count);
    peripherals_.time_high = static_cast<std::uint32_t>(now().count >> 32);
  } else if (address != Time::kPlace.address() + 4) {
    return peek_own(address, data);
  }
  std::memcpy(data.data(), &word, sizeof(word));
  return true;
}

bool Core::store_own(std::uint32_t address, wire::ConstBytes data) {
  using namespace regs;
  if (is_uart_register(address, data)) {
    if (const std::optional<char> sent = uart_.store(uart::kWindow.offset(address), data[0])) {
      notify(&Observer::uart_sent, now(), *sent);
    }
    plic_.set_line(riscv::Plic::Source::kUart, uart_.is_interrupting());
  } else if (address == finisher::Command::kPlace.address() && data.size() >= 2) {
    write_finisher(data.size() == 4 ? get_word(data) : data[0] | data[1] << 8);
  } else if (!is_aligned_word(address, data)) {
    return false;
  } else if (plic::kWindow.holds(address)) {
    plic_.store(address - plic::kWindow.base, get_word(data));
  } else if (clint::kWindow.holds(address)) {
    clint_.store(clint::kWindow.offset(address), get_word(data), now());
    peripherals_.timer = cycle_at(clint_.timer_due(now()));
    hart_.set_pending(riscv::Cause::kSoftwareInterrupt, clint_.has_software_interrupt());
    hart_.pause();
  } else {
    return write_cpu_block(address, get_word(data));
  }
  hart_.set_pending(riscv::Cause::kExternalInterrupt, plic_.is_interrupting());
  return true;
}

void Core::write_finisher(std::uint32_t word) {
  constexpr std::uint16_t kFail = 0x3333;
  constexpr std::uint16_t kPass = 0x5555;
  constexpr std::uint16_t kReset = 0x7777;
  const auto [request, code] = regs::finisher::Command::decode(word);
  if (request == kPass || request == kFail) {
    stop({.kind = Ending::Kind::kExit, .exit_code = request == kPass ? 0U : code});
  } else if (request == kReset) {
    stop({.kind = Ending::Kind::kResetRequest});
  }
}

bool Core::write_cpu_block(std::uint32_t address, std::uint32_t word) {
  using namespace regs::cpu;
  switch (address) {
    case AlarmLow::kPlace.address():
      peripherals_.alarm_low = word;
      return true;
    case AlarmHigh::kPlace.address(): {
      const std::uint64_t time = std::uint64_t{word} << 32 | peripherals_.alarm_low;
      peripherals_.alarm =
          time < kNever.count ? cycle_at({static_cast<std::int64_t>(time)}) : kNeverCycle;
      hart_.pause();
      return true;
    }
    case WatchdogFeed::kPlace.address():
      feed_watchdog();
      return true;
    case Argument::kPlace.address():
      peripherals_.argument = word;
      return true;
    case Log::kPlace.address():
      close_burst();
      if (is_observed()) {
        notify(&Observer::logged, now(), text_at(word), peripherals_.argument);
      }
      return true;
    case Fail::kPlace.address():
      die(fmt::format("the assertion '{}' on line {} failed", text_at(word),
                      peripherals_.argument));
      return true;
    case BadIndex::kPlace.address():
      die(register_names().describe_bad_index(word, peripherals_.argument));
      return true;
    case Trap::kPlace.address():
      die(traps_.latest ? return_to(*traps_.latest)
                        : "firmware reported a trap, though none was being handled");
      return true;
    default:
      return false;
  }
}

bool Core::transfer(bool write, std::uint32_t address, wire::Bytes data) {
  riscv::Burst& burst = hart_.burst();
  const bool is_word = data.size() == 4 && address % 4 == 0;
  const bool follows = is_word && address == burst.next && write == burst.write;
  close_burst();
  if (follows && open_burst(write, address)) {
    std::uint8_t* const word = burst.data - 4;
    std::memcpy(write ? word : data.data(), write ? data.data() : word, 4);
    return true;
  }
  const bool answered = access(command_for(write), address, data, now());
  if (answered && is_word) {
    burst = {.next = address + 4, .write = write};
  }
  return answered || refuse(write, address, data);
}

// Only a memory answers for more than a word, and the word before has shown that this one allows
// such an access. Nothing can change or look at it until the burst is closed.
bool Core::open_burst(bool write, std::uint32_t address) {
  const std::uint32_t offset = address % Gathered::kLine;
  if (offset == 0 || !peek(address - 4, std::span(gathered_.line).subspan(offset - 4))) {
    return false;
  }
  gathered_.time = now();
  gathered_.address = address;
  hart_.burst() = {address + 4, (Gathered::kLine - offset) / 4 - 1,
                   gathered_.line.data() + offset + 4, write};
  return true;
}

void Core::close_burst() {
  const riscv::Burst burst = std::exchange(hart_.burst(), {});
  const std::uint32_t address = gathered_.address;
  if (burst.data != nullptr &&
      !access(command_for(burst.write), address,
              {&gathered_.line[address % Gathered::kLine], burst.data}, gathered_.time)) {
    throw std::logic_error(fmt::format("{}: the memory at {:#x} refused a burst", name(), address));
  }
}

bool Core::peek(std::uint32_t address, wire::Bytes data) {
  peek_.set_read();
  peek_.set_address(address);
  peek_.set_data_ptr(data.data());
  peek_.set_data_length(static_cast<unsigned>(data.size()));
  return bus->transport_dbg(peek_) == data.size();
}

std::string Core::text_at(std::uint32_t address) const {
  constexpr std::size_t kLongest = 1024;
  if (!hart_.memory().holds(address, 1)) {
    return fmt::format("(no text at {:#x})", address);
  }
  std::string text;
  for (std::uint8_t byte = 0;
       text.size() < kLongest && hart_.memory().read(address++, {&byte, 1}) && byte != 0;) {
    text += static_cast<char>(byte);
  }
  return text;
}

}  // namespace verbena::cpu
