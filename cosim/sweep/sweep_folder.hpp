#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>

#include "verbena/cosim/sweep/plan.hpp"

namespace verbena::sweep {

// A sweep's state on disk: a folder for each run, with the script that does it.
class SweepFolder {
 public:
  // Creates and locks the folder. Throws InputError if it cannot be written, or another sweep has
  // the lock.
  explicit SweepFolder(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path table() const { return path_ / "sweep.csv"; }
  std::filesystem::path runs() const { return path_ / "runs"; }
  std::filesystem::path run(const Point& point, std::uint64_t seed) const;
  // A run's exit status; nothing if it has not finished or was interrupted.
  static std::optional<int> status_of(const std::filesystem::path& run);
  static bool has_results(const std::filesystem::path& run);

  // Writes the scripts of the runs without results, and a list of them. Returns how many.
  std::size_t prepare(const Plan& plan) const;
  // The file that lists the pending runs' scripts, one path a line.
  std::filesystem::path pending_list() const { return path_ / "pending"; }

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> lock_;
};

}  // namespace verbena::sweep
