#include "verbena/cosim/report/file_stamp.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

namespace verbena::report {

std::string file_stamp(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return "";
  }
  return fmt::format("{}:{}:{}.{:09}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace verbena::report
