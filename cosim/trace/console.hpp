#pragma once

#include <string>

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/trace/uart_lines.hpp"

namespace verbena::platform {

// Prints one node's UART output and log lines, each after the node's name and the simulated time.
class Console final : private cpu::Observer {
 public:
  // Before the platform is powered on.
  Console(Platform& platform, NodeIndex node);
  ~Console() { finish(); }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  // Prints a last line that has no end.
  void finish();

 private:
  void logged(Picoseconds time, std::string_view text, std::uint32_t value) override;
  void uart_sent(Picoseconds time, char byte) override;
  void print(Picoseconds time, std::string_view line) const;

  std::string name_;
  UartLines uart_;
  Picoseconds last_byte_at_;
};

}  // namespace verbena::platform
