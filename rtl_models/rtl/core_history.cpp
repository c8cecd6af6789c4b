// What a core's pins were, for the report of a failure.

#include <fmt/core.h>
#include <gtkwave/fstapi.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "verbena/rtl_models/rtl/core.hpp"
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

std::string in_binary(const std::uint8_t* value, unsigned width) {
  std::string digits;
  for (unsigned bit = width; bit-- > 0;) {
    digits += (value[bit / 8] >> bit % 8 & 1) != 0 ? '1' : '0';
  }
  return digits;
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
    if (pin.is_output() == outputs) {
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", pin.name, in_hex(value, pin));
    }
    ++index;
    offset += pin.bytes();
  }
  return text;
}

// Cycle n starts at n ns, and its edge comes half a nanosecond later.
void Core::save_history(const std::filesystem::path& file) const {
  constexpr std::uint64_t kCyclePs = 1000;
  errno = 0;
  void* writer = fstWriterCreate(file.c_str(), 1);
  if (writer == nullptr) {
    throw std::runtime_error(std::strerror(errno));
  }
  fstWriterSetTimescale(writer, -12);
  fstWriterSetScope(writer, FST_ST_VCD_MODULE, std::string(contract().name).c_str(), nullptr);
  std::vector<Pin> pins(contract().pins.begin(), contract().pins.end());
  pins.insert(pins.end(), {{"rst_ni", 1}, {"clk_i", 1}});
  std::vector<fstHandle> handles(pins.size());
  std::ranges::transform(pins, handles.begin(), [&](const Pin& pin) {
    return fstWriterCreateVar(writer, FST_VT_VCD_WIRE,
                              pin.is_output() ? FST_VD_OUTPUT : FST_VD_INPUT, pin.width,
                              std::string(pin.name).c_str(), 0);
  });
  fstWriterSetUpscope(writer);

  for (std::uint64_t cycle = cycles_ - std::min(cycles_, kHistoryCycles) + 1; cycle <= cycles_;
       ++cycle) {
    const std::uint8_t* value = &history_[(cycle - 1) % kHistoryCycles * row_bytes_];
    fstWriterEmitTimeChange(writer, cycle * kCyclePs);
    for (std::size_t index = 0; index + 1 < pins.size(); value += pins[index++].bytes()) {
      fstWriterEmitValueChange(writer, handles[index], in_binary(value, pins[index].width).c_str());
    }
    fstWriterEmitValueChange(writer, handles.back(), "0");
    fstWriterEmitTimeChange(writer, cycle * kCyclePs + kCyclePs / 2);
    fstWriterEmitValueChange(writer, handles.back(), in_binary(value, 1).c_str());
  }
  fstWriterEmitTimeChange(writer, (cycles_ + 1) * kCyclePs);
  if (const int error = close_fst(file, [writer] { fstWriterClose(writer); }); error != 0) {
    throw std::runtime_error(std::strerror(error));
  }
}

}  // namespace verbena::rtl
