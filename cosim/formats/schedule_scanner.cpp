#include "verbena/cosim/formats/schedule_scanner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

bool is_keyword_character(char c) {
  return text::is_letter(c) || c == '_';
}

}  // namespace

bool ScheduleScanner::next_line() {
  while (const std::optional<TextFile::Line> next = stream_.next()) {
    line_ = next->number;
    rest_ = without_comments(next->text);
    if (!rest_.empty()) {
      return true;
    }
  }
  if (open_comment_line_ != 0) {
    throw InputError(origin(open_comment_line_), "this comment has no */");
  }
  rest_ = {};
  return false;
}

std::string_view ScheduleScanner::without_comments(std::string_view text) {
  if (open_comment_line_ == 0 && !text::contains(text, "/") && !text::contains(text, "#")) {
    return text;
  }
  uncommented_.clear();
  while (!text.empty()) {
    const bool is_open = open_comment_line_ != 0;
    if (text.starts_with(is_open ? "*/" : "/*")) {
      open_comment_line_ = is_open ? 0 : line_;
      uncommented_ += ' ';
      text.remove_prefix(2);
    } else if (is_open) {
      text.remove_prefix(1);
    } else if (text.starts_with('#') || text.starts_with("//")) {
      break;
    } else {
      uncommented_ += text.front();
      text.remove_prefix(1);
    }
  }
  return text::trim(uncommented_);
}

bool ScheduleScanner::at(std::string_view literal) const {
  return std::ranges::equal(literal, rest_.substr(0, literal.size()), [](char lower, char c) {
    return lower == (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
  });
}

bool ScheduleScanner::skip(std::string_view literal) {
  return at(literal) && !take(literal.size()).empty();
}

bool ScheduleScanner::skip_keyword(std::string_view keyword) {
  const bool goes_on = rest_.size() > keyword.size() && is_keyword_character(rest_[keyword.size()]);
  return !goes_on && skip(keyword);
}

std::string_view ScheduleScanner::identifier() {
  const auto fits = [](char c) { return is_keyword_character(c) || text::is_digit(c); };
  return take(std::ranges::find_if_not(rest_, fits) - rest_.begin());
}

std::string_view ScheduleScanner::word() {
  return take(std::ranges::find_if(rest_, text::is_blank) - rest_.begin());
}

std::uint64_t ScheduleScanner::number(std::string_view what, std::uint64_t most) {
  const std::size_t length = std::ranges::find_if_not(rest_, text::is_digit) - rest_.begin();
  if (length == 0 || rest_.substr(length).starts_with('.')) {
    fail_expecting(fmt::format("{} as a whole number", what));
  }
  const std::string_view digits = take(length);
  const std::optional<std::uint64_t> value = text::parse_decimal(digits);
  if (!value || *value > most) {
    fail(fmt::format("{} is at most {}, not {}", what, most, text::quote(digits)));
  }
  return *value;
}

std::uint32_t ScheduleScanner::rank_count(std::size_t hosts) {
  const std::uint64_t count = number("the number of ranks", INT32_MAX);
  if (count == 0) {
    fail("a schedule needs at least one rank");
  }
  if (count > hosts) {
    fail(fmt::format("the schedule has {} ranks, but its job has only {} host{}", count, hosts,
                     hosts == 1 ? "" : "s"));
  }
  return static_cast<std::uint32_t>(count);
}

std::uint32_t ScheduleScanner::rank(std::uint32_t count) {
  const std::uint64_t value = number("a rank", UINT64_MAX);
  if (value >= count) {
    fail(fmt::format("rank {} is out of range: the header gives ranks 0 to {}", value, count - 1));
  }
  return static_cast<std::uint32_t>(value);
}

void ScheduleScanner::fail(const std::string& cause) const {
  throw InputError(origin(line_), cause);
}

void ScheduleScanner::fail_expecting(std::string_view what) const {
  fail(fmt::format("expected {}, not {}", what,
                   rest_.empty() ? "the end of the line" : text::quote(rest_)));
}

std::string_view ScheduleScanner::take(std::size_t length) {
  const std::string_view taken = rest_.substr(0, length);
  rest_.remove_prefix(length);
  while (!rest_.empty() && text::is_blank(rest_.front())) {
    rest_.remove_prefix(1);
  }
  return taken;
}

}  // namespace verbena::formats
