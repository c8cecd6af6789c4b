#include "verbena/host/text/text_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include "verbena/host/text/input_cache.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

void require_text(const std::string& name, std::string_view bytes) {
  if (text::contains(bytes, std::string_view("\0", 1))) {
    const bool utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
    throw InputError({name}, utf16 ? "is UTF-16 text; save it as UTF-8"
                                   : "is not a text file; if it is compressed, unpack it first");
  }
}

std::string with_unix_line_ends(std::string_view content) {
  std::string clean;
  clean.reserve(content.size());
  for (const char c : content) {
    if (c == '\n') {
      clean.erase(clean.find_last_not_of('\r') + 1);
    }
    clean += c;
  }
  return clean;
}

}  // namespace

TextFile TextFile::read(const std::filesystem::path& path) {
  const std::string name = path.string();
  if (const std::string* copy = InputCache::find(name)) {
    return {name, *copy};
  }
  const auto unreadable = [&] {
    return InputError({name}, "cannot be read: " + std::generic_category().message(errno));
  };
  const auto too_large = [&] {
    return InputError({name}, fmt::format("is larger than the limit of {} GiB", kMaxBytes >> 30));
  };

  std::error_code no_size;
  if (std::filesystem::is_directory(path, no_size)) {
    throw InputError({name}, "is a folder, not a file");
  }
  if (const auto size = std::filesystem::file_size(path, no_size); !no_size && size > kMaxBytes) {
    throw too_large();
  }
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(name.c_str(), "rb"),
                                                             std::fclose);
  if (!file) {
    throw unreadable();
  }

  // In pieces, because a pipe has no size and may have no end.
  std::string content;
  std::array<char, 1 << 16> piece{};
  while (const std::size_t length = std::fread(piece.data(), 1, piece.size(), file.get())) {
    require_text(name, {piece.data(), length});
    if (content.size() + length > kMaxBytes) {
      throw too_large();
    }
    content.append(piece.data(), length);
  }
  if (std::ferror(file.get()) != 0) {
    throw unreadable();
  }
  InputCache::keep(name, content);
  return {name, std::move(content)};
}

TextFile TextFile::read(const std::filesystem::path& path, const Origin& named_at) {
  try {
    return read(path);
  } catch (const InputError& error) {
    if (named_at.source == path.string() && named_at.line == 0) {
      throw;
    }
    throw InputError(named_at, error.what());
  }
}

TextFile::TextFile(std::string name, std::string content)
    : name_(std::move(name)), content_(std::move(content)) {
  require_text(name_, content_);
  const std::size_t start = content_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  content_ = with_unix_line_ends(std::string_view(content_).substr(start));
  if (!text::contains(content_, "\n")) {
    std::replace(content_.begin(), content_.end(), '\r', '\n');
  }
}

std::vector<TextFile::Line> TextFile::lines() const {
  std::vector<Line> lines;
  std::size_t number = 1;
  auto start = content_.begin();
  while (start != content_.end()) {
    // After a lone CR a terminal starts afresh, but an editor counts no new line.
    const auto end =
        std::find_if(start, content_.end(), [](char c) { return c == '\n' || c == '\r'; });
    if (const std::string_view line = text::trim({start, end}); !line.empty()) {
      lines.push_back({line, number});
    }
    if (end == content_.end()) {
      break;
    }
    number += *end == '\n' ? 1 : 0;
    start = end + 1;
  }
  return lines;
}

}  // namespace verbena
