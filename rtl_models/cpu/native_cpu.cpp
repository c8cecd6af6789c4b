#include "verbena/rtl_models/cpu/native_cpu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace verbena::cpu {

NativeCpu::NativeCpu(const sc_core::sc_module_name& name, sim::Calendar& calendar, Image image)
    : Cpu(name, calendar), image_(std::move(image)) {
  calendar_.at<&NativeCpu::run_handler>({}, this);
}

void NativeCpu::reset() {
  firmware_.reset();
  timer_ = kNever;
  schedule();
}

void NativeCpu::set_interrupt(bool high) {
  interrupt_high_ = high;
  schedule();
}

void NativeCpu::set_timer(Picoseconds time) {
  timer_ = time;
  if (time != kNever) {
    calendar_.at<&NativeCpu::schedule>(time, this);
  }
}

void NativeCpu::schedule() {
  if (!busy_ && (!firmware_ || interrupt_high_ || timer_ <= calendar_.now())) {
    busy_ = true;
    calendar_.at<&NativeCpu::run_handler>(std::max(local_time_, calendar_.now()) + kInterruptCost,
                                          this);
  }
}

void NativeCpu::run_handler() {
  local_time_ = calendar_.now();
  if (!firmware_) {
    firmware_ = image_(*this);
    firmware_->boot();
  } else if (timer_ <= local_time_) {
    timer_ = kNever;
    firmware_->timer_expired();
  } else if (interrupt_high_) {
    firmware_->interrupt();
  }
  busy_ = false;
  schedule();
}

void NativeCpu::transfer(tlm::tlm_command command, std::uint32_t address, wire::Bytes data) {
  local_time_ += kAccessCost + kExtraWordCost * ((static_cast<std::int64_t>(data.size()) - 1) / 4);
  if (!access(command, address, data, local_time_)) {
    throw std::runtime_error(fmt::format("{}: firmware {} unmapped address {:#x}", name(),
                                         command == tlm::TLM_READ_COMMAND ? "read" : "wrote",
                                         address));
  }
}

std::uint32_t NativeCpu::read_word(std::uint32_t address) {
  regs::WordBytes bytes{};
  transfer(tlm::TLM_READ_COMMAND, address, bytes);
  return std::bit_cast<std::uint32_t>(bytes);
}

void NativeCpu::write_word(std::uint32_t address, std::uint32_t word) {
  auto bytes = std::bit_cast<regs::WordBytes>(word);
  transfer(tlm::TLM_WRITE_COMMAND, address, bytes);
}

void NativeCpu::read_bytes(std::uint32_t address, wire::Bytes data) {
  transfer(tlm::TLM_READ_COMMAND, address, data);
}

void NativeCpu::write_bytes(std::uint32_t address, wire::ConstBytes data) {
  // The generic payload has one pointer for both directions.
  transfer(tlm::TLM_WRITE_COMMAND, address, {const_cast<std::uint8_t*>(data.data()), data.size()});
}

void NativeCpu::log(const char* text, std::uint32_t value) {
  if (observer_ != nullptr) {
    observer_->logged(local_time_, text, value);
  }
}

}  // namespace verbena::cpu
