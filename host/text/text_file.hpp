#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "verbena/host/text/input_error.hpp"

namespace verbena {

// A text file as a user saved it, read whole.
class TextFile {
 public:
  static constexpr std::size_t kMaxBytes = std::size_t{1} << 30;

  struct Line {
    std::string_view text;  // without line ending and surrounding blanks; never empty
    std::size_t number;
  };

  // Throws InputError if the file cannot be read, is too large or is not text.
  static TextFile read(const std::filesystem::path& path);
  // The same for a file that other input names: the error starts with that place.
  static TextFile read(const std::filesystem::path& path, const Origin& named_at);

  TextFile(std::string name, std::string content);

  const std::string& name() const { return name_; }
  // Less any byte-order mark, and with LF for CRLF.
  const std::string& content() const { return content_; }
  // Views into this object.
  std::vector<Line> lines() const;
  Origin origin(const Line& line) const { return {name_, line.number}; }

 private:
  std::string name_;
  std::string content_;
};

}  // namespace verbena
