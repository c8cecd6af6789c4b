#pragma once

#include <cstdint>
#include <map>

#include "verbena/cosim/formats/fault.hpp"

namespace verbena::platform {

class Platform;

// Does faults to the platform, and remembers the cables that it pulled.
class Faults {
 public:
  explicit Faults(Platform& platform) : platform_(platform) {}

  // Those of the scenario, at their times from now.
  void schedule();
  // Now. Returns the number of ports, or nodes, that it changed.
  unsigned apply(const formats::Fault& fault);

  // Of the scenario's faults so far, with their repeats.
  std::uint64_t strikes() const { return strikes_; }
  Picoseconds last_strike() const { return last_strike_; }

 private:
  void strike(const formats::Fault* fault);
  bool apply(const formats::Fault& fault, formats::PortRef port);

  Platform& platform_;
  Picoseconds scheduled_at_;
  std::uint64_t strikes_ = 0;
  Picoseconds last_strike_;
  std::map<formats::PortRef, formats::PortRef> pulled_;  // from each end to the other
};

}  // namespace verbena::platform
