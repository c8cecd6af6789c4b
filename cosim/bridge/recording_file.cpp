#include "verbena/cosim/bridge/recording_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "verbena/host/input/input_error.hpp"

namespace verbena::recording {

// Only for its owner, as it holds parts of programs' memory.
File::File(std::string path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)),
      error_(descriptor_ < 0 ? errno : 0) {
  flush();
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
