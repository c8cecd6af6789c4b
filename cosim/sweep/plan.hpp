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
  // From PointInputs. Run folders are named after `digest`, so changed inputs never reuse old
  // results.
  std::string digest;
  std::string scenario_digest;
  std::vector<std::uint64_t> seeds;  // none with an error
};

struct Plan {
  std::string input;
  unsigned seeds = 0;
  std::vector<Axis> axes;
  std::vector<Point> points;  // the last axis changes fastest
};

// Expands `variations`, each KEY=A,B,..., into points. It reads no file, so the points have only
// their values and overrides. Throws InputError.
Plan lay_out_plan(const std::string& input, const std::vector<std::string>& overrides,
                  const std::vector<std::string>& variations, unsigned seeds);
// Loads each point's scenario from the current files, and fills in its digests and seeds, or its
// error.
Plan with_current_inputs(Plan plan);
// Throws InputError if no point is a valid scenario.
void require_valid_point(const Plan& plan);

}  // namespace verbena::sweep
