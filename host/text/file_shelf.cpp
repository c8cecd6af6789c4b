#include "verbena/host/text/file_shelf.hpp"

#include <utility>

namespace verbena {
namespace {

FileShelf*& current() {
  static FileShelf* shelf = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
  return shelf;
}

}  // namespace

FileShelf::FileShelf(FileCopies& copies, Use use)
    : copies_(copies), use_(use), outer_(std::exchange(current(), this)) {}

FileShelf::~FileShelf() {
  current() = outer_;
}

bool FileShelf::has_file(const std::filesystem::path& path) {
  if (current() != nullptr && current()->use_ == Use::kServe) {
    return find(path) != nullptr;
  }
  std::error_code absent;
  return exists(path, absent) && !is_directory(path, absent);
}

const std::string* FileShelf::find(const std::string& path) {
  if (current() == nullptr || current()->use_ != Use::kServe) {
    return nullptr;
  }
  const auto copy = current()->copies_.find(path);
  return copy == current()->copies_.end() ? nullptr : &copy->second;
}

void FileShelf::keep(const std::string& path, const std::string& content) {
  if (current() != nullptr && current()->use_ == Use::kFill) {
    current()->copies_[path] = content;
  }
}

}  // namespace verbena
