#pragma once

#include "verbena/firmware/wire/units.hpp"

namespace verbena::blocks {

// A block answers each call at once. RTL may have needed cycles for that, and its user must then
// hold back what follows from the answer.
class Block {
 public:
  virtual ~Block() = default;

  // When the last answer that took extra cycles is there. Zero if none ever has.
  virtual Picoseconds busy_until() const { return {}; }
  // Also true at that very time, so that nothing overtakes what was held back until then.
  bool is_busy_at(Picoseconds time) const {
    const Picoseconds until = busy_until();
    return until >= time && until > Picoseconds{};
  }
};

}  // namespace verbena::blocks
