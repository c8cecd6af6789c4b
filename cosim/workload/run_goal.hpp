#pragma once

#include <optional>

#include "verbena/firmware/wire/units.hpp"

namespace verbena::platform {

// Work that ends by itself, such as finite flows. A run that has goals lasts until all have ended.
class RunGoal {
 public:
  // When it finished or was given up, which is not after now; none while it goes on. The run asks
  // between its steps. If other traffic goes on, stop the calendar to be asked at once.
  virtual std::optional<Picoseconds> ended_at() = 0;
  // From 0 to 1, for the progress bar.
  virtual double share_done() const { return 0; }

 protected:
  ~RunGoal() = default;
};

}  // namespace verbena::platform
