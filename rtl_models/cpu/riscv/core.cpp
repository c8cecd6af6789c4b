#include "verbena/rtl_models/cpu/riscv/core.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "verbena/firmware/regs/cpu.hpp"
#include "verbena/rtl_models/cpu/riscv/post_mortem.hpp"

namespace verbena::cpu {
namespace {

using riscv::Cause;
using riscv::Hart;

constexpr std::int64_t cycle_at(Picoseconds time) {
  return (time.count + sim::kCycle.count - 1) / sim::kCycle.count;
}

constexpr tlm::tlm_command command_for(bool write) {
  return write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND;
}

}  // namespace

std::shared_ptr<const RiscvImage> load_riscv_image(const std::filesystem::path& file,
                                                   NodeType chip) {
  const auto name_of = [](NodeType type) { return type == NodeType::kSwitch ? "switch" : "NIC"; };
  try {
    auto image = std::make_shared<const RiscvImage>(file);
    // A stripped image does not say.
    const auto built_for = image->symbol("__verbena_chip").value_or(raw(chip));
    if (built_for != raw(chip)) {
      throw std::invalid_argument(
          built_for == 1 || built_for == 2
              ? fmt::format("it was built for the {}", name_of(static_cast<NodeType>(built_for)))
              : "it was built for another chip");
    }
    return image;
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{} is no RISC-V firmware for the {}: {}",
                                            file.string(), name_of(chip), error.what()));
  }
}

std::unique_ptr<RiscvCpu> make_riscv_cpu(const sc_core::sc_module_name& name,
                                         sim::Calendar& calendar,
                                         std::shared_ptr<const RiscvImage> image) {
  return std::make_unique<Core>(name, calendar, std::move(image));
}

// Time

void Core::reset() {
  hart_.idle_until(cycle_at(calendar_.now()));
  if (state_ == State::kAwake && observer_ != nullptr) {
    observer_->ended(now());
  }
  state_ = State::kOff;
  hart_.reset();
  peripherals_ = {};
  handling_.reset();
  schedule();
}

void Core::set_interrupt(bool high) {
  hart_.set_pending(Cause::kExternalInterrupt, high);
  if (state_ == State::kAsleep && hart_.has_wake_up()) {
    schedule();
  }
}

void Core::schedule() {
  if (!std::exchange(scheduled_, true)) {
    calendar_.at<&Core::run_quantum>(std::max(now(), calendar_.now()), this);
  }
}

void Core::run_quantum() {
  const std::int64_t start = cycle_at(calendar_.now());
  hart_.idle_until(start);
  update_timer();
  if (state_ == State::kOff || (state_ == State::kAsleep && hart_.has_wake_up())) {
    wake_up();
  }
  while (state_ == State::kAwake && hart_.cycle() < start + kQuantum) {
    run_until(start + kQuantum);
  }
  close_burst();
  scheduled_ = false;
  if (state_ == State::kAwake || state_ == State::kOff) {
    schedule();
  } else if (state_ == State::kAsleep && hart_.is_enabled(Cause::kTimerInterrupt) &&
             peripherals_.alarm < alarm_event_) {
    alarm_event_ = peripherals_.alarm;
    calendar_.at<&Core::ring_alarm>(sim::kCycle * alarm_event_, this);
  }
}

// The alarm may have been put off since. A quantum finds that out, and sets the next event.
void Core::ring_alarm() {
  if (cycle_at(calendar_.now()) >= alarm_event_) {
    alarm_event_ = kNeverCycle;
    if (state_ == State::kAsleep) {
      schedule();
    }
  }
}

// Or less far, if something happens.
void Core::run_until(std::int64_t end) {
  update_timer();
  if (hart_.cycle() >= peripherals_.watchdog_bite) {
    return die("the watchdog bit after 10 ms without a feed or a WFI");
  }
  if (const auto interrupt = hart_.due_interrupt()) {
    return take({*interrupt});
  }
  end = std::min(end, peripherals_.watchdog_bite);
  if (peripherals_.alarm > hart_.cycle()) {
    end = std::min(end, peripherals_.alarm);
  }
  const bool watched = debug_.debugger != nullptr || !profile_.empty();
  const Hart::Stop stop = watched ? step_watched() : hart_.run(end);
  if (state_ != State::kAwake) {
    return;
  }
  switch (stop) {
    case Hart::Stop::kWaiting:
      return fall_asleep();
    case Hart::Stop::kReturned:
      return handling_.reset();
    case Hart::Stop::kException:
      return take(hart_.exception());
    case Hart::Stop::kPaused:
      return;
  }
}

void Core::wake_up() {
  const bool boots = std::exchange(state_, State::kAwake) == State::kOff;
  feed_watchdog();
  if (observer_ != nullptr) {
    const bool timer =
        hart_.cycle() >= peripherals_.alarm && hart_.is_enabled(Cause::kTimerInterrupt);
    const Activity work = timer ? Activity::kTimer : Activity::kInterrupt;
    observer_->began(now(), boots ? Activity::kBoot : work);
  }
}

void Core::fall_asleep() {
  close_burst();
  state_ = State::kAsleep;
  handling_.reset();
  if (observer_ != nullptr) {
    observer_->ended(now());
  }
  update_timer();
  if (hart_.has_wake_up()) {
    wake_up();
  }
}

// Traps and crashes

void Core::take(riscv::Trap trap) {
  const bool nested = handling_ && !is_interrupt(handling_->trap.cause);
  if (nested && !is_interrupt(trap.cause)) {
    return die_of_trap(", and the trap handler faulted too");
  }
  handling_ = {trap, hart_.registers()};
  if (!hart_.has_trap_vector()) {
    return die_of_trap(", and mtvec names no trap handler");
  }
  hart_.enter_handler(trap);
}

// Goes back to the instruction that trapped, for the report and the debugger.
void Core::die_of_trap(std::string_view sequel) {
  hart_.registers() = handling_->registers;
  die(describe_trap(*image_, handling_->trap, hart_.registers()).append(sequel));
}

void Core::die(std::string cause) {
  close_burst();
  state_ = State::kCrashed;
  std::string location = describe_location(*image_, hart_.registers(), hart_.memory());
  if (debug_.debugger != nullptr) {
    halt({.reason = Halt::Reason::kCrash, .cause = cause});
  }
  if (observer_ != nullptr) {
    observer_->ended(now());
  }
  crash(now(), std::move(cause), std::move(location));
}

// The bus, and the core's own registers

bool Core::load(std::uint32_t address, wire::Bytes data) {
  using regs::cpu::Time;
  if (!Time::kPlace.holds_word(address - regs::cpu::kWindow.base, data.size())) {
    return transfer(false, address, data);
  }
  std::uint32_t word = peripherals_.time_high;
  if (address == Time::kPlace.address()) {
    word = static_cast<std::uint32_t>(now().count);
    peripherals_.time_high = static_cast<std::uint32_t>(now().count >> 32);
  }
  std::memcpy(data.data(), &word, sizeof(word));
  return true;
}

// What the core does not answer goes to the chip, so that it is among the last accesses.
bool Core::store(std::uint32_t address, wire::Bytes data) {
  if (regs::cpu::kWindow.holds(address) && data.size() == 4 &&
      write_own(address, regs::get_word(data))) {
    return state_ != State::kCrashed;
  }
  return transfer(true, address, data);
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
  return answered;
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

bool Core::write_own(std::uint32_t address, std::uint32_t word) {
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
      if (observer_ != nullptr) {
        observer_->logged(now(), text_at(word), peripherals_.argument);
      }
      return true;
    case Fail::kPlace.address():
      die(fmt::format("the assertion '{}' on line {} failed", text_at(word),
                      peripherals_.argument));
      return true;
    case Trap::kPlace.address():
      handling_ ? die_of_trap("") : die("firmware reported a trap, though none was being handled");
      return true;
    default:
      return false;
  }
}

std::string Core::text_at(std::uint32_t address) const {
  constexpr std::size_t kLongest = 1024;
  if (!riscv::in_ram(address, 1)) {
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
