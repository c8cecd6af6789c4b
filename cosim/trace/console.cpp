#include "verbena/cosim/trace/console.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace verbena::platform {

Console::Console(Platform& platform, NodeIndex node) : name_(platform.topology()[node].name) {
  platform.core(node).add_observer(*this);
}

void Console::finish() {
  if (const std::string rest = uart_.take_rest(); !rest.empty()) {
    print(last_byte_at_, rest);
  }
}

void Console::logged(Picoseconds time, std::string_view text, std::uint32_t value) {
  print(time, fmt::format("{} {}", text, value));
}

void Console::uart_sent(Picoseconds time, char byte) {
  last_byte_at_ = time;
  if (const std::optional<std::string> line = uart_.add(byte)) {
    print(time, *line);
  }
}

// A failed write is reported when the program ends.
void Console::print(Picoseconds time, std::string_view line) const {
  const std::string text =
      fmt::format("[{} {:.6f} ms] {}\n", name_, time.in_nanoseconds() / 1e6, line);
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

}  // namespace verbena::platform
