#include "verbena/host/text/terminal_log.hpp"

#include <cstdint>
#include <utility>

namespace verbena {
namespace {

constexpr char kEscape = '\x1b';

// Of the ECMA-48 sequence that starts `rest`. A damaged one never runs past its line.
std::size_t escape_length(std::string_view rest) {
  std::size_t end = 1;
  const auto skip = [&](unsigned char first, unsigned char last, std::size_t most) {
    for (; most > 0 && end < rest.size(); --most, ++end) {
      const auto c = static_cast<unsigned char>(rest[end]);
      if (c < first || c > last) {
        return;
      }
    }
  };
  if (rest.substr(1).starts_with(']')) {  // a window title, ended by BEL or another sequence
    skip(' ', 0xFF, SIZE_MAX);
    skip('\a', '\a', 1);
  } else if (rest.substr(1).starts_with('[')) {
    ++end;
    skip(' ', '?', SIZE_MAX);
    skip('@', '~', 1);
  } else {
    skip(' ', '/', SIZE_MAX);
    skip('0', '~', 1);
  }
  return end;
}

}  // namespace

TextFile without_terminal_codes(const TextFile& log) {
  std::string_view rest = log.content();
  std::string clean;
  clean.reserve(rest.size());
  while (!rest.empty()) {
    const char c = rest.front();
    rest.remove_prefix(c == kEscape ? escape_length(rest) : 1);
    if (c == '\b' && !clean.empty() && clean.back() != '\n') {
      clean.pop_back();
    }
    if (c != kEscape && c != '\b' && c != '\a') {
      clean += c;
    }
  }
  return {log.name(), std::move(clean)};
}

}  // namespace verbena
