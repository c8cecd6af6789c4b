#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Small pieces that the readers of text formats share. All are blind to the locale.
namespace verbena::text {

constexpr bool is_blank(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}
constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
constexpr bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
constexpr bool is_control(char c) {
  return static_cast<unsigned char>(c) < ' ' || c == '\x7f';
}
constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
// The trimmed pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
// The user's text for a message: in quotes, printable, and cut if it is long.
std::string quote(std::string_view text);

// Each takes the whole text, and gives nothing if it is no such number or overflows.
std::optional<std::uint64_t> parse_decimal(std::string_view text);
std::optional<std::uint64_t> parse_hex(std::string_view text);       // 0x is optional
std::optional<std::uint64_t> parse_c_number(std::string_view text);  // 10, 0xa or 012

// Takes a line apart from the left. Each call first skips blanks, so they are always optional.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(trim(text)) {}

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }
  bool at(std::string_view literal) const { return rest_.starts_with(literal); }

  // Each consumes what it returns, and nothing if that is not next.
  bool skip(std::string_view literal);
  std::string_view word();  // up to a blank
  std::string_view letters();
  std::string_view digits();
  std::optional<std::string_view> between(char open, char close);

 private:
  std::string_view take(std::size_t length);
  std::string_view take_while(bool (*fits)(char));

  std::string_view rest_;
};

}  // namespace verbena::text
