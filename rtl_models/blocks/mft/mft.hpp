#pragma once

#include <array>
#include <cstdint>

#include "verbena/firmware/regs/forwarding.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"
#include "verbena/rtl_models/blocks/block.hpp"

namespace verbena::blocks {

// The multicast forwarding table. Indices are those of the `multicast_table` register.
class Mft : public Block {
 public:
  static constexpr unsigned kPositions = wire::multicast_table::positions_for(kMaxPorts);
  static constexpr unsigned kEntries = regs::forwarding::MulticastTable::kCount / kPositions;

  // Bit n of element p is port 16 p + n.
  using PortMask = std::array<std::uint16_t, kPositions>;

  // Bits past the switch's last port are dropped.
  virtual void write(unsigned index, std::uint16_t ports) = 0;
  virtual std::uint16_t read(unsigned index) = 0;
  // The ports that get a copy: never `input`, and none for a LID outside the table.
  virtual PortMask lookup(Lid mlid, PortNumber input) = 0;
};

}  // namespace verbena::blocks
