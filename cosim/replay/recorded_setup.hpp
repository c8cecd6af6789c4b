#pragma once

#include <map>
#include <string>
#include <vector>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/replay/recording_file.hpp"
#include "verbena/host/text/input_cache.hpp"

namespace verbena::recording {

// All that a recorded fabric was made from: a recording's first entries.
class Setup {
 public:
  Setup(std::string input, std::vector<std::string> overrides)
      : input_(std::move(input)), overrides_(std::move(overrides)) {}
  // Reads up to and with the start entry. Each of these throws InputError.
  explicit Setup(Reader& reader);

  // From the disk, keeping copies.
  formats::Scenario load();
  // Of the files that the loaded scenario names.
  std::vector<std::string> paths() const;
  // Whether a recording written there would destroy one of its own inputs.
  bool uses(const std::string& path) const;
  // It changes with the command line, and with any file that load() has read.
  std::string digest() const;
  void write(File& file) const;

  // Loads the scenario from the recorded copies of its files. `changes` may override keys of
  // `blocks` and `firmware`, and `run.serialize_frames`.
  formats::Scenario load_again(const std::vector<std::string>& changes);
  const Entry& start() const { return start_; }

 private:
  // A firmware image or a user's RTL.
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
