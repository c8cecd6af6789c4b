#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Which runs a sweep consists of.
namespace verbena::sweep {

inline constexpr std::size_t kMaxRuns = 100'000;

struct Axis {
  std::string key;
  std::vector<std::string> values;  // as typed
};

// One combination of values.
struct Point {
  std::vector<std::string> values;     // by axis
  std::vector<std::string> overrides;  // all of them, but for the seed
  std::string error;                   // why it is no valid scenario, if it is not
  // Of its settings and of the files that they name, so a changed input never finds old results.
  std::string digest;
  std::vector<std::uint64_t> seeds;  // none with an error
};

struct Plan {
  std::string input;
  unsigned seeds = 0;
  std::vector<Axis> axes;
  std::vector<Point> points;  // the last axis changes fastest
};

// Each of `variations` is KEY=A,B,... Throws InputError, also if no point is a valid scenario.
Plan make_plan(const std::string& input, const std::vector<std::string>& overrides,
               const std::vector<std::string>& variations, unsigned seeds);

}  // namespace verbena::sweep
