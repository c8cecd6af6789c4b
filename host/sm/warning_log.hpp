#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace verbena::sm {

// A sweep's warnings. One fault can upset every port of a large subnet, so only the first are kept.
class WarningLog {
 public:
  void add(std::string text) {
    if (kept_.size() < kMaxKept) {
      kept_.push_back(std::move(text));
    } else {
      ++omitted_;
    }
  }

  std::vector<std::string> list() const {
    std::vector<std::string> all = kept_;
    if (omitted_ != 0) {
      all.push_back("and " + std::to_string(omitted_) + " more");
    }
    return all;
  }

 private:
  static constexpr std::size_t kMaxKept = 50;

  std::vector<std::string> kept_;
  std::size_t omitted_ = 0;
};

}  // namespace verbena::sm
