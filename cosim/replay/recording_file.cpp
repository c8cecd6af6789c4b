#include "verbena/cosim/replay/recording_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "verbena/host/text/input_error.hpp"

namespace verbena::recording {
namespace {

// Of any version.
bool is_recording(const std::string& path) {
  const std::string magic = signature().substr(0, signature().size() - sizeof kFormatVersion);
  std::string start(magic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == magic;
}

// The file behind any symbolic links.
std::filesystem::path replaceable_file(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code unknown;
  if (!fs::exists(fs::symlink_status(path, unknown))) {
    return path;
  }
  if (!fs::is_regular_file(path, unknown) || !is_recording(path)) {
    throw InputError({"--record " + path},
                     "that exists and is no recording, so it is not replaced");
  }
  if (access(path.c_str(), W_OK) != 0) {
    throw InputError({"--record " + path}, "that recording is write-protected");
  }
  return fs::canonical(path);
}

}  // namespace

// A recording holds parts of programs' memory, so only its owner may read it. It is always a new
// file, because others may hold an earlier one open or have a hard link to it.
File::File(std::string path) : path_(std::move(path)) {
  constexpr mode_t kOwnerOnly = S_IRUSR | S_IWUSR;
  if (std::error_code absent; std::filesystem::is_fifo(path_, absent) ||
                              std::filesystem::is_character_file(path_, absent)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    draft_.emplace(replaceable_file(path_));
    descriptor_ = open(draft_->path().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kOwnerOnly);
  }
  if (descriptor_ < 0) {
    error_ = errno;
  } else if (draft_) {
    fchmod(descriptor_, kOwnerOnly);  // whatever the umask
  }
  flush();
}

void File::publish() {
  if (draft_) {
    draft_->commit();
    draft_.reset();
  }
}

File::~File() {
  write_out();
  close(descriptor_);
}

void File::add(const Entry& entry) {
  constexpr std::size_t kMostUnwritten = std::size_t{256} << 10;
  append_entry(unwritten_, entry);
  if (unwritten_.size() > kMostUnwritten) {
    write_out();
  }
}

void File::flush() {
  write_out();
  if (error_ != 0) {
    throw InputError({"--record " + path_},
                     "cannot write it: " + std::generic_category().message(error_));
  }
}

void File::write_out() {
  for (std::string_view rest = unwritten_; !rest.empty() && error_ == 0;) {
    if (const ssize_t written = write(descriptor_, rest.data(), rest.size()); written >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      error_ = errno;
    }
  }
  unwritten_.clear();
}

}  // namespace verbena::recording
