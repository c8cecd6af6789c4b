// What a core's pins were, for the report of a failure.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "verbena/rtl_models/rtl/core.hpp"
#include "verbena/rtl_models/rtl/verilate.hpp"
#include "verbena/rtl_models/rtl/wave.hpp"

namespace verbena::rtl {
namespace {

// Pins are little-endian in memory.
std::string in_hex(const std::uint8_t* value, const Pin& pin) {
  std::string digits;
  for (std::size_t byte = pin.bytes(); byte-- > 0;) {
    digits += fmt::format("{:02x}", value[byte]);
  }
  return "0x" + digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
}

}  // namespace

void Core::remember() {
  if (history_.empty()) {
    row_bytes_ = 2;
    for (const Pin& pin : contract().pins) {
      row_bytes_ += pin.bytes();
    }
    history_.resize(row_bytes_ * kHistoryCycles);
  }
  std::uint8_t* row = &history_[(cycles_ - 1) % kHistoryCycles * row_bytes_];
  for (std::size_t index = 0; const Pin& pin : contract().pins) {
    row = std::copy_n(static_cast<const std::uint8_t*>(pins_[index++]), pin.bytes(), row);
  }
  row[0] = *static_cast<const std::uint8_t*>(pins_.back());
  row[1] = 0;
}

// Without a history, the outputs may be those after the last edge.
std::string Core::pin_values(bool outputs) const {
  const std::uint8_t* row =
      history_.empty() ? nullptr : &history_[(cycles_ - 1) % kHistoryCycles * row_bytes_];
  std::string text;
  for (std::size_t index = 0, offset = 0; const Pin& pin : contract().pins) {
    const auto* value =
        row != nullptr ? row + offset : static_cast<const std::uint8_t*>(pins_[index]);
    if (pin.is_output() == outputs && pins_[index] != &absent_pins_[index]) {
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", pin.name, in_hex(value, pin));
    }
    ++index;
    offset += pin.bytes();
  }
  return text;
}

// Cycle n starts at n ns, and its edge comes half a nanosecond later.
void Core::save_history(const std::filesystem::path& file) const {
  constexpr std::int64_t kCyclePs = 1000;
  const Library probe(contract(), probe_library(contract()));
  std::vector<void*> pins(pins_.size());
  Picoseconds time;
  Wave wave(file, [&time] { return time; });
  const std::unique_ptr<void, void (*)(void*)> instance(wave.create(probe, "mismatch", pins.data()),
                                                        probe.destroy);
  auto& clock = *static_cast<std::uint8_t*>(pins[pins.size() - 2]);
  auto& reset_n = *static_cast<std::uint8_t*>(pins.back());
  const auto show_for_half_a_cycle = [&](std::uint8_t clock_level) {
    clock = clock_level;
    probe.evaluate(instance.get());
    wave.sample();
    time.count += kCyclePs / 2;
  };

  const std::uint64_t first = cycles_ - std::min(cycles_, kHistoryCycles) + 1;
  time.count = static_cast<std::int64_t>(first) * kCyclePs;
  for (std::uint64_t cycle = first; cycle <= cycles_; ++cycle) {
    const std::uint8_t* value = &history_[(cycle - 1) % kHistoryCycles * row_bytes_];
    for (std::size_t index = 0; const Pin& pin : contract().pins) {
      std::memcpy(pins[index++], value, pin.bytes());
      value += pin.bytes();
    }
    reset_n = value[0];
    show_for_half_a_cycle(0);
    show_for_half_a_cycle(value[1]);
  }
  show_for_half_a_cycle(0);
  if (const int error = wave.close(); error != 0) {
    throw std::runtime_error(std::strerror(error));
  }
}

}  // namespace verbena::rtl
