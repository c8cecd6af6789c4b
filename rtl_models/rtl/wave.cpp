#include "verbena/rtl_models/rtl/wave.hpp"

#include <verilated_fst_c.h>

#include <cerrno>

#include "verbena/rtl_models/rtl/library.hpp"

namespace verbena::rtl {

int fst_write_error() {
  return errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO ? errno : 0;
}

Wave::Wave(std::filesystem::path path, std::function<Picoseconds()> now)
    : path_(std::move(path)), now_(std::move(now)) {
  shared_context();  // which the file takes its unit of time from
  file_ = std::make_unique<VerilatedFstC>();
}

Wave::~Wave() = default;

void Wave::sample() {
  if (closed_ || error_ != 0) {
    return;
  }
  errno = 0;
  if (!file_->isOpen()) {
    file_->open(path_.c_str());
  }
  last_ = std::max(now_(), last_ + Picoseconds{1});
  file_->dump(static_cast<std::uint64_t>(last_.count));
  error_ = fst_write_error();
}

int Wave::close() {
  closed_ = true;
  errno = 0;
  file_->close();
  return error_ != 0 ? error_ : fst_write_error();
}

}  // namespace verbena::rtl
