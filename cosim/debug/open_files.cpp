#include "verbena/cosim/debug/open_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

namespace verbena::debug {
namespace {

void redirect_to_nothing(int descriptor) {
  const int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
  dup2(nothing, descriptor);
  close(nothing);
}

}  // namespace

// What is open for both reading and writing is a socket or a core's RAM, and needs nothing.
OpenFiles::OpenFiles() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int descriptor = std::stoi(entry.path().filename());
    const int mode = fcntl(descriptor, F_GETFL) & O_ACCMODE;
    struct stat status {};
    const bool is_regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    if (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO ||
        (mode == O_WRONLY && !is_regular)) {
      files_.push_back({descriptor, true, -1});
    } else if (is_regular && mode != O_RDWR) {
      files_.push_back({descriptor, mode == O_WRONLY, lseek(descriptor, 0, SEEK_CUR)});
    }
  }
}

void OpenFiles::rewind() const {
  for (const File& file : files_) {
    if (file.offset < 0) {
      continue;
    }
    lseek(file.descriptor, file.offset, SEEK_SET);
    // A file that a shell opened for appending is not ours to cut.
    if (file.is_output && (fcntl(file.descriptor, F_GETFL) & O_APPEND) == 0 &&
        ftruncate(file.descriptor, file.offset) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot take an output file back");
    }
  }
}

void OpenFiles::rewind_inputs_and_discard_output() const {
  for (const File& file : files_) {
    if (file.is_output) {
      redirect_to_nothing(file.descriptor);
    } else {
      lseek(file.descriptor, file.offset, SEEK_SET);
    }
  }
}

void OpenFiles::mute() {
  for (File& file : files_) {
    if (file.offset < 0) {
      file.while_muted = fcntl(file.descriptor, F_DUPFD_CLOEXEC, 0);
      redirect_to_nothing(file.descriptor);
    }
  }
}

void OpenFiles::unmute() {
  std::fflush(stdout);
  for (File& file : files_) {
    if (const int real = std::exchange(file.while_muted, -1); real >= 0) {
      dup2(real, file.descriptor);
      close(real);
    }
  }
}

}  // namespace verbena::debug
