#include "verbena/host/text/input_cache.hpp"

#include <utility>

namespace verbena {
namespace {

InputCache*& current() {
  static InputCache* cache = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
  return cache;
}

}  // namespace

InputCache::InputCache(FileCopies& copies, Use use)
    : copies_(copies), use_(use), outer_(std::exchange(current(), this)) {}

InputCache::~InputCache() {
  current() = outer_;
}

bool InputCache::has_file(const std::filesystem::path& path) {
  if (current() != nullptr && current()->use_ == Use::kServe) {
    return find(path) != nullptr;
  }
  std::error_code absent;
  return exists(path, absent) && !is_directory(path, absent);
}

const std::string* InputCache::find(const std::string& path) {
  if (current() == nullptr || current()->use_ != Use::kServe) {
    return nullptr;
  }
  const auto copy = current()->copies_.find(path);
  return copy == current()->copies_.end() ? nullptr : &copy->second;
}

void InputCache::keep(const std::string& path, const std::string& content) {
  if (std::string* copy = start_copy(path)) {
    *copy = content;
  }
}

std::string* InputCache::start_copy(const std::string& path) {
  if (current() == nullptr || current()->use_ != Use::kFill) {
    return nullptr;
  }
  std::string& copy = current()->copies_[path];
  copy.clear();
  return &copy;
}

}  // namespace verbena
