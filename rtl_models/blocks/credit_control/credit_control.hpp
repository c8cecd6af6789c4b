#pragma once

#include <cstdint>

#include "verbena/firmware/wire/headers.hpp"
#include "verbena/firmware/wire/units.hpp"
#include "verbena/rtl_models/blocks/block.hpp"

namespace verbena::blocks {

// The input buffer of one port.
struct BufferSizes {
  Blocks per_vl{};
  Blocks shared{};  // lent to VLs as packets fill them, and taken back first as they drain
};

// Both ends of link-level flow control for one port's data VLs, and the accounts of its buffer.
class CreditControl : public Block {
 public:
  struct Reception {
    bool accepted = false;    // false: no room, and nothing changed
    bool update_due = false;  // the limit moved, so the other end should hear of it

    bool operator==(const Reception&) const = default;
  };

  // The link went down. Counters start again; what is in the buffer stays.
  virtual void restart() = 0;

  // The sending end.
  virtual Blocks credits(Vl vl) = 0;
  virtual void sent(Vl vl, Blocks size) = 0;
  virtual void limit_heard(Vl vl, std::uint16_t fccl) = 0;

  // The receiving end. The two that return bool say whether an update is due.
  virtual Reception received(Vl vl, Blocks size) = 0;
  virtual bool released(Vl vl, Blocks size) = 0;
  virtual bool total_heard(Vl vl, std::uint16_t fctbs) = 0;
  // The VL's own pool plus what it has borrowed.
  virtual Blocks capacity(Vl vl) = 0;

  // What a flow-control packet sent now would say.
  virtual wire::FlowControl update(Vl vl) = 0;
};

}  // namespace verbena::blocks
