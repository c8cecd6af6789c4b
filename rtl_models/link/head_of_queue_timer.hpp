#pragma once

#include <array>

#include "verbena/firmware/wire/link.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::link {

class Egress;

// Enforces an output's head-of-queue lifetime (HOQLife) and its VLStalled state. While packets
// wait, one timer looks at all VLs twice a lifetime, so a head that does not move is discarded
// after between a half and a whole lifetime.
class HeadOfQueueTimer {
 public:
  // A higher HOQLife means for ever.
  static constexpr unsigned kLongestLifeCode = 19;

  explicit HeadOfQueueTimer(Egress& egress) : egress_(egress) {}

  void start();
  void cancel();

 private:
  // What the timer saw of one VL when it last looked.
  struct Lane {
    std::uint64_t bytes_sent = 0;
    Picoseconds stalled_until;
    bool waiting = false;
    std::uint8_t expired_in_a_row = 0;
  };

  Picoseconds lifetime() const;
  void check(std::uint32_t generation);
  void expire_head(Vl vl);

  Egress& egress_;
  std::array<Lane, kMaxDataVls> lanes_;
  std::uint32_t generation_ = 0;  // an event of an earlier one has been cancelled
};

}  // namespace verbena::link
