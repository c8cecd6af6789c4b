#include "verbena/rtl_models/cpu/native_cpu.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "verbena/rtl_models/cpu/fiber.hpp"
#include "verbena/rtl_models/cpu/native_coverage.hpp"
#include "verbena/rtl_models/cpu/native_guard.hpp"
#include "verbena/rtl_models/cpu/native_location.hpp"
#include "verbena/rtl_models/cpu/register_names.hpp"

namespace verbena::cpu {
namespace {

// Handlers that run to completion all share one stack.
thread_local std::unique_ptr<Fiber> spare_fiber;

// So that a wild pointer faults in the firmware that passed it, and not in the model.
void touch_ends(wire::ConstBytes data) {
  if (!data.empty()) {
    const volatile std::uint8_t* const bytes = data.data();
    static_cast<void>(bytes[0] + bytes[data.size() - 1]);
  }
}

}  // namespace

NativeCpu::NativeCpu(const sc_core::sc_module_name& name, sim::Calendar& calendar, Image image)
    : Cpu(name, calendar), image_(std::move(image)) {
  calendar_.at<&NativeCpu::run_handler>({}, this);
}

NativeCpu::~NativeCpu() = default;

void NativeCpu::reset() {
  ++resets_;
  if (std::exchange(fiber_, nullptr)) {
    handler_ended();
  }
  if (std::exchange(fault_, nullptr) != nullptr) {
    busy_ = false;
  }
  set_firmware(nullptr);
  firmware_.reset();
  alarm_ = kNever;
  schedule();
}

void NativeCpu::start_coverage() {
  coverage_ = std::make_unique<NativeCoverage>(image_.file, image_.load_address);
  if (coverage_->lines().empty()) {
    throw std::invalid_argument("it has no line table or symbols; build it with verbena_firmware");
  }
}

LineCoverage NativeCpu::coverage() const {
  return coverage_->lines();
}

void NativeCpu::set_interrupt(bool high) {
  interrupt_high_ = high;
  schedule();
}

void NativeCpu::set_alarm(Picoseconds time) {
  alarm_ = time;
  if (time != kNever) {
    const InModel in_model;
    calendar_.at<&NativeCpu::schedule>(std::max(time, calendar_.now()), this);
  }
}

void NativeCpu::schedule() {
  if (!busy_ && (!firmware_ || interrupt_high_ || alarm_ <= calendar_.now())) {
    busy_ = true;
    calendar_.at<&NativeCpu::run_handler>(std::max(local_time_, calendar_.now()) + kInterruptCost,
                                          this);
  }
}

void NativeCpu::run_handler() {
  local_time_ = calendar_.now();
  if (!firmware_) {
    call_firmware(Activity::kBoot);
  } else if (alarm_ <= local_time_) {
    call_firmware(Activity::kTimer);
  } else if (interrupt_high_) {
    call_firmware(Activity::kInterrupt);
  } else {
    busy_ = false;
  }
  schedule();
}

void NativeCpu::call_firmware(Activity activity) {
  watchdog_bite_ = local_time_ + kWatchdogPeriod;
  has_fed_watchdog_ = false;
  clock_reads_ = 0;
  notify(&Observer::began, local_time_, activity);
  if (activity == Activity::kBoot) {
    firmware_ = image_.make(*this);
    user_firmware_ =
        image_.makes_user_firmware ? static_cast<UserFirmware*>(firmware_.get()) : nullptr;
    set_firmware(firmware_.get());
  }
  if (user_firmware_ != nullptr) {
    user_firmware_->swap_in();
    user_firmware_->set_coverage(coverage_.get());
  }
  const auto handler = [this, activity] {
    fault_ = run_guarded([this, activity] {
      if (activity == Activity::kBoot) {
        firmware_->boot();
      } else if (activity == Activity::kTimer) {
        timers().run_one(local_time_);
      } else {
        firmware_->interrupt();
      }
    });
  };
  if (user_firmware_ == nullptr) {
    handler();
    return handler_ended();
  }
  fiber_ = spare_fiber ? std::move(spare_fiber) : std::make_unique<Fiber>();
  if (fiber_->start(handler)) {
    handler_ended();
  }
}

void NativeCpu::resume_handler(std::uint32_t resets) {
  if (resets == resets_) {
    user_firmware_->swap_in();
    if (fiber_->resume()) {
      handler_ended();
      schedule();
    }
  }
}

void NativeCpu::handler_ended() {
  if (fiber_) {
    spare_fiber = std::move(fiber_);
  }
  notify(&Observer::ended, local_time_);
  busy_ = fault_ != nullptr;
  if (fault_ != nullptr) {
    end_of_fault();
  }
}

void NativeCpu::end_of_fault() {
  using Kind = NativeFault::Kind;
  Ending ending{.time = local_time_,
                .cause = fault_->kind == Kind::kRefusedAccess
                             ? register_names().describe_refusal(last_access())
                             : describe_fault(*fault_, register_names()),
                .location = describe_native_location(fault_->backtrace())};
  if ((fault_->kind == Kind::kWatchdog || fault_->kind == Kind::kSpin) &&
      watchdog_action_ == WatchdogAction::kReset) {
    ending.kind = Ending::Kind::kWatchdogReset;
    ending.time = std::max(local_time_, watchdog_bite_);
  }
  end(std::move(ending));
}

void NativeCpu::fail_bad_index(std::uint32_t array, unsigned index) {
  abandon_firmware(NativeFault::Kind::kBadIndex, array, index);
}

void NativeCpu::feed_watchdog() {
  watchdog_bite_ = local_time_ + kWatchdogPeriod;
  has_fed_watchdog_ = true;
  spend(kAccessCost);
}

void NativeCpu::spend(Picoseconds time) {
  local_time_ += time;
  if (local_time_ >= watchdog_bite_ || has_fed_watchdog_) [[unlikely]] {
    limit_long_handler();
  }
}

[[gnu::noinline]] void NativeCpu::limit_long_handler() {
  if (local_time_ >= watchdog_bite_) {
    if (watchdog_action_ != WatchdogAction::kOff) {
      abandon_firmware(NativeFault::Kind::kWatchdog);
    }
    has_fed_watchdog_ = true;  // so that the fabric runs beside a loop that never ends
  }
  if (has_fed_watchdog_ && fiber_ && local_time_ >= calendar_.now() + kQuantum) {
    leave_guard_during([this] {
      calendar_.at<&NativeCpu::resume_handler>(local_time_, this, resets_);
      fiber_->suspend();
    });
  }
}

// A look at the clock is free, but a loop that waits for it must see it move.
Picoseconds NativeCpu::now() {
  constexpr unsigned kFreeReads = 1'000;
  if (++clock_reads_ > kFreeReads) {
    spend(kAccessCost);
  }
  return local_time_;
}

void NativeCpu::transfer(tlm::tlm_command command, std::uint32_t address, wire::Bytes data) {
  spend(kAccessCost + kExtraWordCost * ((static_cast<std::int64_t>(data.size()) - 1) / 4));
  const bool answered = [&] {
    const InModel in_model;
    return access(command, address, data, local_time_);
  }();
  if (!answered) {
    abandon_firmware(NativeFault::Kind::kRefusedAccess);
  }
}

[[gnu::flatten]] std::uint32_t NativeCpu::read_word(std::uint32_t address) {
  regs::WordBytes bytes{};
  transfer(tlm::TLM_READ_COMMAND, address, bytes);
  return std::bit_cast<std::uint32_t>(bytes);
}

[[gnu::flatten]] void NativeCpu::write_word(std::uint32_t address, std::uint32_t word) {
  auto bytes = std::bit_cast<regs::WordBytes>(word);
  transfer(tlm::TLM_WRITE_COMMAND, address, bytes);
}

void NativeCpu::read_bytes(std::uint32_t address, wire::Bytes data) {
  touch_ends(data);
  transfer(tlm::TLM_READ_COMMAND, address, data);
}

void NativeCpu::write_bytes(std::uint32_t address, wire::ConstBytes data) {
  touch_ends(data);
  // The generic payload has one pointer for both directions.
  transfer(tlm::TLM_WRITE_COMMAND, address, {const_cast<std::uint8_t*>(data.data()), data.size()});
}

void NativeCpu::log(const char* text, std::uint32_t value) {
  if (is_observed()) {
    const std::string_view line = text != nullptr ? text : "";
    const InModel in_model;
    notify(&Observer::logged, local_time_, line, value);
  }
}

}  // namespace verbena::cpu
