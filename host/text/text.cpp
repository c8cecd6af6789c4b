#include "verbena/host/text/text.hpp"

#include <algorithm>
#include <charconv>

namespace verbena::text {
namespace {

std::optional<std::uint64_t> parse_in_base(std::string_view text, int base) {
  std::uint64_t value = 0;
  const char* end = text.end();
  const auto result = std::from_chars(text.begin(), end, value, base);
  if (result.ec != std::errc{} || result.ptr != end) {
    return std::nullopt;
  }
  return value;
}

bool has_hex_prefix(std::string_view text) {
  return text.starts_with("0x") || text.starts_with("0X");
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_blank(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') {
      c = static_cast<char>(c - 'A' + 'a');
    }
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find(separator);
    pieces.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) {
      return pieces;
    }
    text.remove_prefix(end + 1);
  }
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string shown(text.substr(0, kLongest));
  std::replace_if(shown.begin(), shown.end(), is_control, ' ');
  return '"' + shown + (text.size() > kLongest ? "...\"" : "\"");
}

std::optional<std::uint64_t> parse_decimal(std::string_view text) {
  return parse_in_base(text, 10);
}

std::optional<std::uint64_t> parse_hex(std::string_view text) {
  return parse_in_base(has_hex_prefix(text) ? text.substr(2) : text, 16);
}

std::optional<std::uint64_t> parse_c_number(std::string_view text) {
  if (has_hex_prefix(text)) {
    return parse_hex(text);
  }
  return parse_in_base(text, text.starts_with('0') ? 8 : 10);
}

bool Scanner::skip(std::string_view literal) {
  if (!at(literal)) {
    return false;
  }
  take(literal.size());
  return true;
}

std::string_view Scanner::word() {
  return take_while([](char c) { return !is_blank(c); });
}

std::string_view Scanner::letters() {
  return take_while(is_letter);
}

std::string_view Scanner::digits() {
  return take_while(is_digit);
}

std::optional<std::string_view> Scanner::between(char open, char close) {
  const std::size_t end = rest_.starts_with(open) ? rest_.find(close, 1) : std::string_view::npos;
  if (end == std::string_view::npos) {
    return std::nullopt;
  }
  return take(end + 1).substr(1, end - 1);
}

std::string_view Scanner::take(std::size_t length) {
  const std::string_view taken = rest_.substr(0, length);
  rest_ = trim(rest_.substr(length));
  return taken;
}

std::string_view Scanner::take_while(bool (*fits)(char)) {
  return take(std::find_if_not(rest_.begin(), rest_.end(), fits) - rest_.begin());
}

}  // namespace verbena::text
