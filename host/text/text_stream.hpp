#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "verbena/host/text/input_error.hpp"
#include "verbena/host/text/text_file.hpp"

namespace verbena {

// The lines that TextFile would give, of a file that may be too large to hold in memory.
class TextStream {
 public:
  static constexpr std::uint64_t kMaxBytes = std::uint64_t{1} << 32;
  static constexpr std::size_t kMaxLineBytes = std::size_t{1} << 16;

  // Throws InputError if the file cannot be read or is too large. It starts with `named_at`.
  TextStream(const std::filesystem::path& path, const Origin& named_at);
  TextStream(std::string name, const std::string& content);

  const std::string& name() const { return name_; }
  // The line is valid until the next call. Throws InputError if the file is not text.
  std::optional<TextFile::Line> next();

 private:
  bool read_part();

  std::string name_;
  std::unique_ptr<std::istream> input_;
  std::string* copy_ = nullptr;  // in the InputCache that is being filled
  std::uint64_t bytes_read_ = 0;
  std::string unfinished_line_;
  std::optional<TextFile> part_;
  std::size_t lines_before_part_ = 0;
  std::vector<TextFile::Line> lines_;
  std::size_t next_line_ = 0;
};

}  // namespace verbena
