#pragma once

#include <cstdint>

// The codes in the `offload` block's registers.
namespace verbena::regs::offload {

// In `inbox`.
enum class Kind : std::uint8_t {
  kNothing,
  kRequest,
  kSyn,
  kEstablished,
  kPeerClosed,
  kCloseAcknowledged,
  kFailed
};

// In `command`.
enum class Operation : std::uint8_t {
  kCheck,
  kClaim,
  kFindListener,
  kRelease,
  kListen,
  kConnect,
  kAccept,
  kClose,
  kAbort,
  kAbortQuietly,
  kBind,
  kSetNextHop,
  kSetUplink
};

}  // namespace verbena::regs::offload
