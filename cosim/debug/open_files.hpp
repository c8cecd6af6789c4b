#pragma once

#include <sys/types.h>

#include <vector>

namespace verbena::debug {

// Where this process stands in the files that it reads and writes. Forked copies share those
// positions, so each must put them back before it goes on.
class OpenFiles {
 public:
  OpenFiles();

  // Also cuts off what was written since.
  void rewind() const;
  // For a copy that is to leave no trace: it reads from here again, and all its output is lost.
  void rewind_inputs_and_discard_output() const;
  // Loses what goes to terminals and pipes, which cannot be rewound, until unmute().
  void mute();
  void unmute();

 private:
  struct File {
    int descriptor;
    bool is_output;
    off_t offset;  // -1 for a stream
    int while_muted = -1;
  };

  std::vector<File> files_;
};

}  // namespace verbena::debug
