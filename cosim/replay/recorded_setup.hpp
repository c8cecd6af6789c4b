#pragma once

#include <map>
#include <string>
#include <vector>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/replay/recording_file.hpp"
#include "verbena/host/text/input_cache.hpp"

namespace verbena::recording {

// The command line and files from which a recorded fabric was built. They are a recording's first
// entries.
class Setup {
 public:
  Setup(std::string input, std::vector<std::string> overrides)
      : input_(std::move(input)), overrides_(std::move(overrides)) {}
  // Reads entries up to and including the start entry. This and both loaders throw InputError.
  explicit Setup(Reader& reader);

  // Loads the scenario from disk, and keeps a copy of each text file that it reads.
  formats::Scenario load();
  // The paths of all files that the loaded scenario uses.
  std::vector<std::string> paths() const;
  // Whether a recording written there would destroy one of its own inputs.
  bool uses(const std::string& path) const;
  // A checksum of the command line and of every file that load() has read.
  std::string digest() const;
  void write(File& file) const;

  // Loads the scenario from the recorded copies of its files. `changes` may override keys of
  // `blocks` and `firmware`, and `run.serialize_frames`.
  formats::Scenario load_again(const std::vector<std::string>& changes);
  const Entry& start() const { return start_; }

 private:
  // A firmware image or a user's RTL. A recording holds its path and checksum, not its content.
  struct Reference {
    std::string absolute_path;
    std::string digest;
  };

  void take(Entry entry);
  std::string find_again(const Reference& reference) const;

  std::string recording_;
  std::string input_;
  std::vector<std::string> overrides_;
  FileCopies files_;
  std::size_t file_bytes_ = 0;
  std::map<std::string, Reference> references_;  // by the path in the scenario
  Entry start_;
};

}  // namespace verbena::recording
