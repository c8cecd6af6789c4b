#pragma once

#include "verbena/firmware/wire/mad.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::sm {

// All that the subnet manager has of the world: one adapter port and a clock. No call here calls
// back into the manager.
class MadPort {
 public:
  virtual ~MadPort() = default;

  // Sends once, without retries. A directed route starts with the number of this port, or is
  // empty to reach this adapter's own agent. As with libibumad, a MAD whose RMPP header is active
  // may have any length, and the port cuts it into segments.
  virtual void send(wire::ConstBytes mad, const wire::MadAddress& to) = 0;
  virtual Picoseconds now() const = 0;
  // Asks for a call of SubnetManager::wake() at `time`. Earlier requests may still be honoured.
  virtual void wake_at(Picoseconds time) = 0;
};

}  // namespace verbena::sm
