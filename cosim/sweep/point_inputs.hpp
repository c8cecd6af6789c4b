#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace verbena::sweep {

// File checksums by path, kept because the points of a sweep share most of their files.
using ChecksumCache = std::map<std::filesystem::path, std::string>;

// Everything but the seed that one point's results depend on: its settings, every file that they
// refer to, and this build of Verbena.
class PointInputs {
 public:
  // Loads the scenario, and builds the user's RTL to learn what it includes. Throws InputError.
  PointInputs(const std::string& input, const std::vector<std::string>& overrides,
              ChecksumCache& checksums);

  const std::string& digest() const { return digest_; }
  // Covers only the settings and the files that they name directly, not the build.
  const std::string& scenario_digest() const { return scenario_digest_; }
  std::uint64_t first_seed() const { return first_seed_; }
  // Whether any of the files was written after construction, even if it was then changed back.
  bool were_touched() const;

 private:
  std::string digest_;
  std::string scenario_digest_;
  std::uint64_t first_seed_ = 0;
  std::map<std::filesystem::path, std::string> stamps_;
};

}  // namespace verbena::sweep
