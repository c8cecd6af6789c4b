// The core's time, its traps, and how its firmware ends.
#include "verbena/rtl_models/cpu/riscv/core.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace verbena::cpu {

using riscv::Cause;
using riscv::Hart;
using riscv::Plic;

std::shared_ptr<const RiscvImage> load_riscv_image(const std::filesystem::path& file, NodeType chip,
                                                   std::uint32_t ram_bytes) {
  const auto name_of = [](NodeType type) { return type == NodeType::kSwitch ? "switch" : "NIC"; };
  try {
    auto image = std::make_shared<const RiscvImage>(file, ram_bytes);
    if (image->symbol("verbena_trap_register")) {  // only that release's start-up code has it
      throw std::invalid_argument(
          "it was built with Verbena 0.1.0, which had the chip's registers at address 0; "
          "rebuild it with this version");
    }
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
                                         std::shared_ptr<const RiscvImage> image,
                                         Picoseconds clock_period) {
  return std::make_unique<Core>(name, calendar, std::move(image), clock_period);
}

Core::Core(const sc_core::sc_module_name& name, sim::Calendar& calendar,
           std::shared_ptr<const RiscvImage> image, Picoseconds clock_period)
    : RiscvCpu(name, calendar),
      image_(std::move(image)),
      period_(clock_period),
      hart_(image_->program(), *this) {
  schedule();
}

// Time

void Core::reset() {
  hart_.idle_until(cycle_at(calendar_.now()));
  if (state_ == State::kAwake) {
    notify(&Observer::ended, now());
  }
  state_ = State::kOff;
  hart_.reset();
  peripherals_ = {};
  traps_ = {};
  clint_.reset(now());
  hart_.set_pending(Cause::kSoftwareInterrupt, false);
  uart_ = {};
  plic_.set_line(Plic::Source::kUart, false);
  plic_.set_line(Plic::Source::kAlarm, false);
  plic_.reset();
  schedule();
}

void Core::set_interrupt(bool high) {
  plic_.set_line(Plic::Source::kChip, high);
  hart_.set_pending(Cause::kExternalInterrupt, plic_.is_interrupting());
  if (state_ == State::kAsleep && hart_.has_wake_up()) {
    schedule();
  }
}

void Core::update_interrupts() {
  plic_.set_line(Plic::Source::kAlarm, hart_.cycle() >= peripherals_.alarm);
  hart_.set_pending(Cause::kExternalInterrupt, plic_.is_interrupting());
  hart_.set_pending(Cause::kTimerInterrupt, hart_.cycle() >= peripherals_.timer);
}

void Core::schedule() {
  if (!std::exchange(scheduled_, true)) {
    calendar_.at<&Core::run_quantum>(std::max(now(), calendar_.now()), this);
  }
}

void Core::run_quantum() {
  // A core that is awake goes on in its own cycle, which may lie before the calendar's edge.
  if (state_ != State::kAwake) {
    hart_.idle_until(cycle_at(calendar_.now()));
  }
  const std::int64_t end = hart_.cycle() + quantum_;
  update_interrupts();
  if (state_ == State::kOff || (state_ == State::kAsleep && hart_.has_wake_up())) {
    wake_up();
  }
  while (state_ == State::kAwake && hart_.cycle() < end) {
    run_until(end);
  }
  close_burst();
  if (image_->tohost && state_ != State::kEnded) {
    poll_tohost();
  }
  scheduled_ = false;
  if (state_ == State::kAwake || state_ == State::kOff) {
    schedule();
  } else if (state_ == State::kAsleep) {
    set_wake_up_event();
  }
}

void Core::set_wake_up_event() {
  const bool hears_alarm =
      hart_.is_enabled(Cause::kExternalInterrupt) && plic_.listens_to(Plic::Source::kAlarm);
  const std::int64_t due =
      std::min(hears_alarm ? peripherals_.alarm : kNeverCycle,
               hart_.is_enabled(Cause::kTimerInterrupt) ? peripherals_.timer : kNeverCycle);
  if (due < wake_up_event_) {
    wake_up_event_ = due;
    calendar_.at<&Core::wake_up_event_came>(period_ * due, this);
  }
}

// The timer may have been put off since. A quantum finds that out, and sets the next event.
void Core::wake_up_event_came() {
  if (cycle_at(calendar_.now()) >= wake_up_event_) {
    wake_up_event_ = kNeverCycle;
    if (state_ == State::kAsleep) {
      schedule();
    }
  }
}

// Or less far, if something happens.
void Core::run_until(std::int64_t end) {
  update_interrupts();
  if (hart_.cycle() >= peripherals_.watchdog_bite) {
    return watchdog_bit();
  }
  if (const auto interrupt = hart_.has_wake_up() ? hart_.due_interrupt() : std::nullopt) {
    return take({*interrupt});
  }
  for (const std::int64_t due :
       {peripherals_.watchdog_bite, peripherals_.alarm, peripherals_.timer}) {
    end = due > hart_.cycle() ? std::min(end, due) : end;
  }
  const bool watched = debug_.debugger != nullptr || is_profiled_;
  const Hart::Stop stop = watched ? step_watched() : hart_.run(end);
  if (stop == Hart::Stop::kException) {
    ++exceptions_;
  }
  if (state_ != State::kAwake) {
    return;
  }
  switch (stop) {
    case Hart::Stop::kWaiting:
      return fall_asleep();
    case Hart::Stop::kReturned:
      return traps_.latest.reset();
    case Hart::Stop::kException:
      return take(hart_.exception());
    case Hart::Stop::kPaused:
      return;
  }
}

void Core::wake_up() {
  const bool boots = std::exchange(state_, State::kAwake) == State::kOff;
  feed_watchdog();
  if (is_observed()) {
    const bool timer =
        plic_.most_urgent() == Plic::Source::kAlarm ||
        (hart_.cycle() >= peripherals_.timer && hart_.is_enabled(Cause::kTimerInterrupt));
    const Activity work = timer ? Activity::kTimer : Activity::kInterrupt;
    notify(&Observer::began, now(), boots ? Activity::kBoot : work);
  }
}

void Core::fall_asleep() {
  close_burst();
  state_ = State::kAsleep;
  traps_.latest.reset();
  notify(&Observer::ended, now());
  update_interrupts();
  if (hart_.has_wake_up()) {
    wake_up();
  }
}

// Traps and endings

// If the handler's first instruction faults as soon as it is entered, it will do so for ever.
void Core::take(riscv::Trap trap) {
  const std::uint32_t pc = hart_.registers().pc;
  if (!is_interrupt(trap.cause) && traps_.latest && pc == hart_.exception_handler() &&
      hart_.instructions() == traps_.instructions_at_latest) {
    return die(return_to(*traps_.latest) + (pc == 0 ? ", and mtvec names no trap handler"
                                                    : ", and the trap handler faulted too"));
  }
  if (traps_.latest && traps_.latest->registers.pc == pc) {
    ++traps_.repeats;
  } else {
    traps_.repeats = 0;
    traps_.before_repeats = traps_.latest;
  }
  traps_.latest = {trap, hart_.registers(), refused_};
  traps_.instructions_at_latest = hart_.instructions();
  hart_.enter_handler(trap);
}

void Core::watchdog_bit() {
  constexpr unsigned kRepeatsOfALoop = 100;
  const bool resets = watchdog_action_ == WatchdogAction::kReset;
  std::string cause = "the watchdog bit after 10 ms without a feed or a WFI";
  if (traps_.latest && traps_.repeats >= kRepeatsOfALoop) {
    cause = return_to(traps_.before_repeats.value_or(*traps_.latest)) +
            ", and the trap handler faulted again and again until the watchdog bit";
  }
  stop({.kind = resets ? Ending::Kind::kWatchdogReset : Ending::Kind::kCrash, .cause = cause});
}

// Like Spike's host, this polls the word. A request takes two stores, so a core that is awake must
// have left it unchanged for a quantum.
void Core::poll_tohost() {
  constexpr std::uint64_t kWriteToConsole = 0x0101;  // the device and the command
  std::array<std::uint8_t, sizeof(std::uint64_t)> bytes{};
  hart_.memory().read(*image_->tohost, bytes);
  const auto request = std::bit_cast<std::uint64_t>(bytes);
  const bool is_steady = std::exchange(peripherals_.last_tohost, request) == request;
  if (request == 0 || (state_ == State::kAwake && !is_steady)) {
    return;
  }
  if (request >> 48 == kWriteToConsole) {
    notify(&Observer::uart_sent, now(), static_cast<char>(request));
    hart_.memory().write(*image_->tohost, decltype(bytes){});
    peripherals_.last_tohost = 0;
  } else if (request >> 48 == 0 && request % 2 == 1) {
    stop({.kind = Ending::Kind::kExit, .exit_code = static_cast<std::uint32_t>(request >> 1)});
  } else {
    die(fmt::format("firmware wrote {:#x} to tohost, which takes only an exit code or a character",
                    request));
  }
}

std::string Core::return_to(const riscv::TakenTrap& taken) {
  hart_.registers() = taken.registers;
  return describe_trap(*image_, taken, register_names());
}

void Core::stop(Ending ending) {
  close_burst();
  const bool was_awake = std::exchange(state_, State::kEnded) == State::kAwake;
  ending.time = now();
  ending.location = describe_location(*image_, hart_.registers(), hart_.memory());
  if (debug_.debugger != nullptr && ending.kind == Ending::Kind::kCrash) {
    halt({.reason = Halt::Reason::kCrash, .cause = ending.cause});
  }
  if (was_awake) {
    notify(&Observer::ended, now());
  }
  end(std::move(ending));
}

}  // namespace verbena::cpu
