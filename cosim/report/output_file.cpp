#include "verbena/cosim/report/output_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

#include "verbena/host/input/input_error.hpp"

namespace verbena::report {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() {
  return {errno, std::generic_category()};
}

}  // namespace

void prepare_output_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK | X_OK) != 0) {
    error = last_error();
  }
  if (error) {
    throw InputError({folder.string()}, "cannot write to this folder: " + error.message());
  }
}

WholeFile::WholeFile(fs::path path) : path_(std::move(path)), draft_(path_) {
  // A device or a pipe, such as /dev/stdout, cannot be replaced.
  std::error_code ignored;
  if (const auto status = fs::symlink_status(path_, ignored);
      !fs::exists(status) || fs::is_regular_file(status)) {
    draft_ += "." + std::to_string(getpid()) + ".part";
  }
  stream_.open(draft_, std::ios::binary);
  if (!stream_) {
    fail(last_error());
  }
}

WholeFile::~WholeFile() {
  if (std::error_code ignored; draft_ != path_) {
    fs::remove(draft_, ignored);
  }
}

void WholeFile::commit() {
  stream_.close();
  std::error_code error = stream_ ? std::error_code() : last_error();
  if (!error && draft_ != path_) {
    fs::rename(draft_, path_, error);
  }
  if (error) {
    fail(error);
  }
}

void WholeFile::fail(std::error_code error) const {
  throw InputError({path_.string()}, "cannot write it: " + error.message());
}

void write_whole_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  WholeFile file(path);
  write(file.stream());
  file.commit();
}

}  // namespace verbena::report
