#pragma once

#include <optional>
#include <string>

#include "verbena/cosim/replay/recording_format.hpp"
#include "verbena/cosim/report/output_file.hpp"

namespace verbena::recording {

// A recording that is being written. It only ever grows, so a kill leaves a start of it.
class File {
 public:
  // Throws InputError, as do flush() and publish(); also if `path` is a file but no recording.
  explicit File(std::string path);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  // An error waits for flush(), since this is called from the middle of events and destructors.
  void add(const Entry& entry);
  void flush();
  // Puts it at its path, in place of an earlier recording. Until then it is a draft.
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
