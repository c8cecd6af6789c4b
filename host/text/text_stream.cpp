#include "verbena/host/text/text_stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>
#include <utility>

#include "verbena/host/text/input_cache.hpp"

namespace verbena {
namespace {

std::string stream_is_too_large() {
  return fmt::format("is larger than the limit of {} GiB", TextStream::kMaxBytes >> 30);
}

// The length of the whole lines that `text` starts with. A final CR may be half of a CRLF.
std::size_t whole_lines_length(const std::string& text) {
  const std::size_t end = text.rfind('\n');
  return (end != std::string::npos ? end : text.rfind('\r', text.size() - 2)) + 1;
}

}  // namespace

TextStream::TextStream(const std::filesystem::path& path, const Origin& named_at)
    : name_(path.string()) {
  if (const std::string* copy = InputCache::find(name_)) {
    input_ = std::make_unique<std::istringstream>(*copy);
    return;
  }
  const auto refusal = [&](const std::string& cause) {
    return InputError(named_at, name_ + ": " + cause);
  };
  std::error_code no_size;
  if (std::filesystem::is_directory(path, no_size)) {
    throw refusal("is a folder, not a file");
  }
  const std::uintmax_t size = std::filesystem::file_size(path, no_size);
  if (!no_size && size > kMaxBytes) {
    throw refusal(stream_is_too_large());
  }
  input_ = std::make_unique<std::ifstream>(path, std::ios::binary);
  if (!*input_) {
    throw refusal("cannot be read: " + std::generic_category().message(errno));
  }
  copy_ = InputCache::start_copy(name_);
  if (copy_ != nullptr && !no_size) {
    copy_->reserve(size);
  }
}

TextStream::TextStream(std::string name, const std::string& content)
    : name_(std::move(name)), input_(std::make_unique<std::istringstream>(content)) {}

std::optional<TextFile::Line> TextStream::next() {
  while (next_line_ == lines_.size()) {
    if (!read_part()) {
      return std::nullopt;
    }
  }
  const TextFile::Line& line = lines_[next_line_++];
  return TextFile::Line{line.text, lines_before_part_ + line.number};
}

bool TextStream::read_part() {
  if (input_->eof()) {
    return false;
  }
  std::string text = std::exchange(unfinished_line_, {});
  const std::size_t kept = text.size();
  text.resize(kMaxLineBytes + 2);  // with its CRLF
  input_->read(&text[kept], static_cast<std::streamsize>(text.size() - kept));
  if (input_->bad()) {
    throw InputError({name_}, "cannot be read: " + std::generic_category().message(errno));
  }
  text.resize(kept + input_->gcount());
  bytes_read_ += text.size() - kept;
  if (bytes_read_ > kMaxBytes) {  // a pipe has no size to check first
    throw InputError({name_}, stream_is_too_large());
  }
  if (copy_ != nullptr) {
    copy_->append(text, kept);
  }

  const std::size_t length = input_->eof() ? text.size() : whole_lines_length(text);
  if (length > 0) {
    unfinished_line_ = text.substr(length);
    text.resize(length);
  }
  lines_before_part_ += part_ ? std::ranges::count(part_->content(), '\n') : 0;
  part_.emplace(name_, std::move(text));
  if (length == 0 && !input_->eof()) {
    throw InputError({name_, lines_before_part_ + 1},
                     fmt::format("a line is longer than the limit of {} KiB", kMaxLineBytes >> 10));
  }
  lines_ = part_->lines();
  next_line_ = 0;
  return true;
}

}  // namespace verbena
