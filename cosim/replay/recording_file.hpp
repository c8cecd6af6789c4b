#pragma once

#include <optional>
#include <string>

#include "verbena/cosim/replay/recording_format.hpp"
#include "verbena/cosim/report/output_file.hpp"

namespace verbena::recording {

// A recording that is being written. It is append-only, so a killed run leaves a usable prefix.
class File {
 public:
  // Throws InputError if `path` cannot be written, or holds a file that is no recording. flush()
  // and publish() throw it on write errors.
  explicit File(std::string path);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  // A write error is reported by the next flush(), because this is called from events and
  // destructors.
  void add(const Entry& entry);
  void flush();
  // Moves the file to its path, replacing any earlier recording. Until then it has a temporary
  // name.
  void publish();

 private:
  void write_out();

  std::string path_;
  std::optional<report::Draft> draft_;  // none for a pipe or a device
  int descriptor_ = -1;
  int error_ = 0;
  std::string unwritten_ = signature();
};

}  // namespace verbena::recording
