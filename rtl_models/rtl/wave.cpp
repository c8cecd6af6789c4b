#include "verbena/rtl_models/rtl/wave.hpp"

#include <verilated_fst_c.h>

#include <cerrno>
#include <cstdio>

#include "verbena/rtl_models/rtl/library.hpp"

namespace verbena::rtl {
namespace {

int write_error() {
  return errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO ? errno : 0;
}

// Calls `close` on an FST file, unless a write has failed: the library would then crash. It reports
// no errors, but leaves them in errno, so clear that before writing. Returns the error, or 0.
int close_fst(const std::filesystem::path& path, const std::function<void()>& close) {
  std::fflush(nullptr);
  int error = write_error();
  // A later call may have replaced errno.
  if (std::error_code unknown; error == 0 && std::filesystem::is_regular_file(path, unknown) &&
                               std::filesystem::space(path, unknown).available == 0) {
    error = ENOSPC;
  }
  if (error != 0) {
    std::remove((path.string() + ".hier").c_str());
    return error;
  }
  close();
  return write_error();
}

}  // namespace

Wave::Wave(std::filesystem::path path, std::function<Picoseconds()> now)
    : path_(std::move(path)),
      now_(std::move(now)),
      context_(new_context()),
      file_(std::make_unique<VerilatedFstC>()) {}

Wave::~Wave() = default;

void* Wave::create(const Library& library, const char* name, void** pins) {
  return instances_.emplace_back(&library, library.create(&context_, name, pins)).second;
}

void Wave::sample() {
  if (closed_ || error_ != 0) {
    return;
  }
  errno = 0;
  if (!file_->isOpen()) {
    for (const auto& [library, instance] : std::exchange(instances_, {})) {
      library->trace(instance, file_.get());
    }
    file_->open(path_.c_str());
  }
  last_ = std::max(now_(), last_ + Picoseconds{1});
  file_->dump(static_cast<std::uint64_t>(last_.count));
  error_ = write_error();
}

int Wave::close() {
  closed_ = true;
  errno = error_;
  // Its destructor would close it too.
  VerilatedFstC* const file = file_.release();
  return close_fst(path_, [&] {
    file->close();
    file_.reset(file);
  });
}

}  // namespace verbena::rtl
