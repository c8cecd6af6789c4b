#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "verbena/host/text/input_error.hpp"
#include "verbena/host/text/text_stream.hpp"

namespace verbena::formats {

// Of operations, dependencies, connections or triggers in one file.
inline constexpr std::uint32_t kMaxScheduleItems = 100'000'000;
inline constexpr std::uint64_t kMaxScheduledBytes = std::uint64_t{1} << 40;  // in a message
inline constexpr std::uint64_t kMaxScheduledNanoseconds = 86'400'000'000'000;

// Takes a schedule apart, line by line and from the left. It drops comments (#, // and /* */) and
// blanks, and is blind to the case of keywords. Its errors are InputErrors at the current line.
class ScheduleScanner {
 public:
  explicit ScheduleScanner(TextStream& stream) : stream_(stream) {}

  // Moves to the next line that holds more than comments. False at the end of the file.
  bool next_line();
  bool at_line_end() const { return rest_.empty(); }
  // Whether the line goes on with this, which is in lower case.
  bool at(std::string_view literal) const;

  // Each consumes what it returns, and nothing if that is not next.
  bool skip(std::string_view literal);
  bool skip_keyword(std::string_view keyword);  // if no letter or underscore follows
  std::string_view identifier();
  std::string_view word();  // up to a blank

  // `what` names the number in errors, as in "a size".
  std::uint64_t number(std::string_view what, std::uint64_t most);
  // The rank count of a header, which `hosts` must suffice for.
  std::uint32_t rank_count(std::size_t hosts);
  std::uint32_t rank(std::uint32_t count);

  std::size_t line() const { return line_; }
  Origin origin(std::size_t line) const { return {stream_.name(), line}; }
  [[noreturn]] void fail(const std::string& cause) const;
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  std::string_view take(std::size_t length);
  std::string_view without_comments(std::string_view text);

  TextStream& stream_;
  std::size_t line_ = 0;
  std::string_view rest_;
  std::string uncommented_;
  std::size_t open_comment_line_ = 0;  // 0 outside /* */
};

}  // namespace verbena::formats
