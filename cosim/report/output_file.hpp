#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "verbena/cosim/report/signal_cleanup.hpp"

// All throw InputError, as it is the user's choice of place that fails.
namespace verbena::report {

// Makes the folder if need be, and checks that it can be written to.
void prepare_output_folder(const std::filesystem::path& folder);

// Where to write a file so that it appears whole, when it is committed, or not at all. An older one
// stays until then.
class Draft {
 public:
  explicit Draft(const std::filesystem::path& destination);
  ~Draft();

  const std::filesystem::path& path() const { return path_; }
  void commit() const;
  // `error` is a value of errno.
  [[noreturn]] void fail(int error) const;

 private:
  std::filesystem::path destination_;
  std::filesystem::path path_;
  std::optional<SignalCleanup> cleanup_;  // unless it is written in place
};

// A draft with a stream.
class WholeFile {
 public:
  explicit WholeFile(const std::filesystem::path& path);

  std::ostream& stream() { return stream_; }
  void close();
  void commit();

 private:
  Draft draft_;
  std::ofstream stream_;
};

void write_whole_file(const std::filesystem::path& path,
                      const std::function<void(std::ostream&)>& write);
// For files that belong together: a full disk leaves all of them as they were.
void write_whole_files(
    const std::vector<std::pair<std::filesystem::path, std::function<void(std::ostream&)>>>& files);

}  // namespace verbena::report
