#pragma once

#include "verbena/firmware/hal/hal.hpp"
#include "verbena/firmware/regs/offload.hpp"
#include "verbena/firmware/regs/offload_codes.hpp"
#include "verbena/firmware/regs/tcb.hpp"
#include "verbena/firmware/wire/cpl.hpp"

namespace verbena::firmware {

// Fields that are to change together.
class TcbChanges {
 public:
  template <class Value>
  void set(regs::tcb::Field field, Value value) {
    field.set(mask_, field.largest());
    field.set(values_, static_cast<std::uint32_t>(value));
  }
  // Of this word, which is even, and the next.
  regs::tcb::Update at(unsigned word) const {
    return {word, std::uint64_t{mask_[word + 1]} << 32 | mask_[word],
            std::uint64_t{values_[word + 1]} << 32 | values_[word]};
  }

 private:
  regs::tcb::Words mask_{};
  regs::tcb::Words values_{};
};

// The `offload` block, as calls. Most mean the connection that was last selected or claimed.
class TcpEngine {
 public:
  using Operation = regs::offload::Operation;

  explicit TcpEngine(hal::Hal& hal) : hal_(hal) {}

  OffloadStatus command(Operation operation);
  OffloadStatus command(Operation operation, std::uint32_t argument);
  // False unless the TID is in use.
  bool select(std::uint32_t tid);
  OffloadStatus claim(const FourTuple& tuple);

  regs::tcb::Words read_tcb();
  void update(const regs::tcb::Update& update);
  void update(const TcbChanges& changes);

  // Ends the work on what is in the inbox, with this message for the host or with none.
  void finish(wire::ConstBytes reply = {}, bool refused = false);

 private:
  hal::Hal& hal_;
};

template <unsigned size>
std::array<std::uint8_t, size> response(wire::cpl::Opcode opcode, std::uint32_t id) {
  std::array<std::uint8_t, size> message{};
  wire::cpl::kOpcode.set(message, opcode);
  wire::cpl::kId.set(message, id);
  return message;
}

// ACT_OPEN_RPL or PASS_OPEN_RPL.
std::array<std::uint8_t, wire::cpl::open_rpl::kBytes> open_reply(wire::cpl::Opcode opcode,
                                                                 std::uint32_t host_id,
                                                                 const FourTuple& tuple,
                                                                 OffloadStatus status);
// ABORT_REQ_RSS or ABORT_RPL_RSS.
std::array<std::uint8_t, wire::cpl::abort_rss::kBytes> abort_notice(wire::cpl::Opcode opcode,
                                                                    std::uint32_t tid,
                                                                    OffloadStatus status);

}  // namespace verbena::firmware
