#pragma once

#include <cstdint>
#include <optional>

#include "verbena/firmware/regs/port.hpp"
#include "verbena/rtl_models/blocks/block.hpp"

namespace verbena::blocks {

// A set of data VLs: bit n is VL n.
using VlMask = std::uint16_t;

constexpr VlMask mask_of(Vl vl) {
  return static_cast<VlMask>(1U << raw(vl));
}

// One output's SL2VL map, and its choice among the data VLs. Indices are those of the port's
// `sl2vl` and `arbitration` registers.
class VlArbiter : public Block {
 public:
  static constexpr unsigned kTableEntries = regs::port::Arbitration::kCount / 2;
  static constexpr std::uint8_t kNoHighLimit = 255;

  virtual void write_sl2vl(unsigned index, std::uint32_t vls) = 0;
  virtual void write_sl2vl_for_all_inputs(unsigned half, std::uint32_t vls) = 0;
  virtual std::uint32_t read_sl2vl(unsigned index) = 0;
  // Also restarts that table's current turn.
  virtual void write_entry(unsigned index, regs::port::Arbitration entry) = 0;
  virtual regs::port::Arbitration read_entry(unsigned index) = 0;
  virtual void write_high_limit(std::uint8_t limit) = 0;
  virtual std::uint8_t read_high_limit() = 0;

  virtual Vl map(PortNumber input, Sl sl) = 0;
  // Chooses among the VLs that have a packet and the credit for it. A grant must be followed by
  // charge(), with the length of that packet in 4-byte words.
  virtual std::optional<Vl> grant(VlMask ready) = 0;
  virtual void charge(std::uint32_t words) = 0;
  // Before a grant: a packet has been ready since `ready_at`, and the wire is free at `needed_at`.
  // RTL is asked just early enough, so its pipeline overlaps with the packet that is on the wire.
  virtual void plan_grant(Picoseconds /*ready_at*/, Picoseconds /*needed_at*/) {}
};

}  // namespace verbena::blocks
