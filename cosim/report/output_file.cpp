#include "verbena/cosim/report/output_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <list>
#include <string>
#include <system_error>

#include "verbena/host/text/input_error.hpp"

namespace verbena::report {
namespace {

namespace fs = std::filesystem;

// A link keeps pointing to its file. Those under /dev and /proc stand for open descriptors.
fs::path behind_links(const fs::path& path) {
  std::error_code error;
  if (path.native().starts_with("/dev/") || path.native().starts_with("/proc/") ||
      !fs::is_symlink(path, error)) {
    return path;
  }
  const fs::path target = fs::canonical(path, error);
  return !error && fs::is_regular_file(target, error) ? target : path;
}

}  // namespace

void prepare_output_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK | X_OK) != 0) {
    error = {errno, std::generic_category()};
  }
  if (error) {
    throw InputError({folder.string()}, "cannot write to this folder: " + error.message());
  }
}

Draft::Draft(const fs::path& destination)
    : destination_(behind_links(destination)), path_(destination_) {
  // A device or a pipe, such as /dev/stdout, cannot be replaced.
  std::error_code ignored;
  if (const auto status = fs::symlink_status(path_, ignored);
      !fs::exists(status) || fs::is_regular_file(status)) {
    path_ += "." + std::to_string(getpid()) + ".part";
    cleanup_.emplace(path_);
  }
}

Draft::~Draft() {
  if (cleanup_) {
    unlink(path_.c_str());
  }
}

void Draft::commit() const {
  if (cleanup_ && std::rename(path_.c_str(), destination_.c_str()) != 0) {
    fail(errno);
  }
}

void Draft::fail(int error) const {
  throw InputError({destination_.string()},
                   "cannot write it: " + std::generic_category().message(error));
}

WholeFile::WholeFile(const fs::path& path)
    : draft_(path), stream_(draft_.path(), std::ios::binary) {
  if (!stream_) {
    draft_.fail(errno);
  }
}

void WholeFile::close() {
  if (stream_.is_open()) {
    stream_.close();
  }
  if (!stream_) {
    draft_.fail(errno);
  }
}

void WholeFile::commit() {
  close();
  draft_.commit();
}

void write_whole_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  write_whole_files({{path, write}});
}

void write_whole_files(
    const std::vector<std::pair<fs::path, std::function<void(std::ostream&)>>>& files) {
  std::list<WholeFile> written;
  for (const auto& [path, write] : files) {
    write(written.emplace_back(path).stream());
    written.back().close();
  }
  for (WholeFile& file : written) {
    file.commit();
  }
}

}  // namespace verbena::report
