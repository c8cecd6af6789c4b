#pragma once

#include <optional>
#include <string>
#include <utility>

namespace verbena::platform {

// Gathers a UART's bytes into lines, without their CR and LF.
class UartLines {
 public:
  // Returns the line that this byte ends, if it does. A line that grows too long is cut.
  std::optional<std::string> add(char byte) {
    constexpr std::size_t kLongest = 4096;
    if (byte != '\n' && byte != '\r') {
      line_ += byte;
    }
    return byte == '\n' || line_.size() == kLongest ? std::optional(take_rest()) : std::nullopt;
  }
  std::string take_rest() { return std::exchange(line_, {}); }

 private:
  std::string line_;
};

}  // namespace verbena::platform
