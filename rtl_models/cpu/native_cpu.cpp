#include "verbena/rtl_models/cpu/native_cpu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::cpu {

NativeCpu::NativeCpu(const sc_core::sc_module_name& name, sim::Calendar& calendar, Image image)
    : sc_module(name), calendar_(calendar), image_(std::move(image)) {
  bus.bind(*this);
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

void NativeCpu::access(tlm::tlm_command command, std::uint32_t address, wire::Bytes data) {
  local_time_ += kAccessCost + kExtraWordCost * ((static_cast<std::int64_t>(data.size()) - 1) / 4);
  access_.set_command(command);
  access_.set_address(address);
  access_.set_data_ptr(data.data());
  access_.set_data_length(static_cast<unsigned>(data.size()));
  access_.set_streaming_width(static_cast<unsigned>(data.size()));
  access_.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
  sc_core::sc_time delay = sim::delay_until(local_time_);
  bus->b_transport(access_, delay);
  if (access_.is_response_error()) {
    throw std::runtime_error(fmt::format("{}: firmware {} unmapped address {:#x}", name(),
                                         access_.is_read() ? "read" : "wrote", address));
  }
}

std::uint32_t NativeCpu::read_word(std::uint32_t address) {
  regs::WordBytes bytes{};
  access(tlm::TLM_READ_COMMAND, address, bytes);
  return std::bit_cast<std::uint32_t>(bytes);
}

void NativeCpu::write_word(std::uint32_t address, std::uint32_t word) {
  auto bytes = std::bit_cast<regs::WordBytes>(word);
  access(tlm::TLM_WRITE_COMMAND, address, bytes);
}

void NativeCpu::read_bytes(std::uint32_t address, wire::Bytes data) {
  access(tlm::TLM_READ_COMMAND, address, data);
}

void NativeCpu::write_bytes(std::uint32_t address, wire::ConstBytes data) {
  // The generic payload has one pointer for both directions.
  access(tlm::TLM_WRITE_COMMAND, address, {const_cast<std::uint8_t*>(data.data()), data.size()});
}

void NativeCpu::log(const char* text, std::uint32_t value) {
  if (log_) {
    log_(local_time_, text, value);
  }
}

}  // namespace verbena::cpu
