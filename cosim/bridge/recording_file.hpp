#pragma once

#include <string>

#include "verbena/cosim/bridge/recording_format.hpp"

namespace verbena::recording {

// A recording that is being written. It only ever grows, so a kill leaves a start of it.
class File {
 public:
  // Throws InputError, as does flush().
  explicit File(std::string path);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  // An error waits for flush(), since this is called from the middle of events and destructors.
  void add(const Entry& entry);
  void flush();

 private:
  void write_out();

  std::string path_;
  int descriptor_;
  int error_;
  std::string unwritten_ = signature();
};

}  // namespace verbena::recording
