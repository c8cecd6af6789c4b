#include "verbena/cosim/report/output_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <fstream>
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

void write_whole_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  // A device or a pipe, such as /dev/stdout, cannot be replaced.
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  const bool in_place = fs::exists(status) && !fs::is_regular_file(status);
  const fs::path draft = path.string() + (in_place ? "" : "." + std::to_string(getpid()) + ".part");

  std::ofstream out(draft, std::ios::binary);
  if (out) {
    write(out);
    out.close();
  }
  error = out ? std::error_code() : last_error();
  if (!error && !in_place) {
    fs::rename(draft, path, error);
  }
  if (error) {
    if (std::error_code ignored; !in_place) {
      fs::remove(draft, ignored);
    }
    throw InputError({path.string()}, "cannot write it: " + error.message());
  }
}

}  // namespace verbena::report
