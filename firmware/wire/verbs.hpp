#pragma once

#include <cstdint>

#include "verbena/firmware/wire/link.hpp"
#include "verbena/firmware/wire/sa.hpp"

// The terms of queue pairs that the NIC, its firmware and the driver share. Values are those of
// Linux's verbs interface.
namespace verbena {

// To a program, an iWARP QP is RC.
enum class QpType : std::uint8_t { kRc = 2, kUc = 3, kUd = 4, kIwarp = 7 };
enum class QpState : std::uint8_t { kReset, kInit, kRtr, kRts, kSqd, kSqe, kError };

enum class WorkOpcode : std::uint8_t {
  kWrite,
  kWriteWithImmediate,
  kSend,
  kSendWithImmediate,
  kRead,
  kCompareAndSwap,
  kFetchAndAdd,
  kLocalInvalidate,
  kBindWindow,
  kSendWithInvalidate,
  kAtomicWrite = 15
};

constexpr bool is_atomic(WorkOpcode opcode) {
  return opcode == WorkOpcode::kCompareAndSwap || opcode == WorkOpcode::kFetchAndAdd;
}
// These end with a response of their own, and count against the limit on outstanding reads.
constexpr bool has_own_response(WorkOpcode opcode) {
  return opcode == WorkOpcode::kRead || is_atomic(opcode) || opcode == WorkOpcode::kAtomicWrite;
}
// The NIC carries these out by itself, and sends no packet.
constexpr bool is_local(WorkOpcode opcode) {
  return opcode == WorkOpcode::kLocalInvalidate || opcode == WorkOpcode::kBindWindow;
}

enum class WorkStatus : std::uint8_t {
  kSuccess = 0,
  kLocalLength = 1,
  kLocalQpOperation = 2,
  kLocalProtection = 4,
  kFlushed = 5,
  kWindowBind = 6,
  kBadResponse = 7,
  kLocalAccess = 8,
  kRemoteInvalidRequest = 9,
  kRemoteAccess = 10,
  kRemoteOperation = 11,
  kRetriesExceeded = 12,
  kRnrRetriesExceeded = 13
};

enum class AsyncEvent : std::uint8_t {
  kCqError = 0,
  kQpFatal = 1,
  kQpInvalidRequest = 2,
  kQpAccessError = 3,
  kCommunicationEstablished = 4,
  kSendQueueDrained = 5,
  kDeviceFatal = 8,
  kPortActive = 9,
  kPortError = 10,
  kLidChange = 11,
  kPKeyChange = 12,
  kSmChange = 13,
  kSrqLimitReached = 15,
  kLastWorkReached = 16,
  kClientReregister = 17
};

// Bits of a mask.
enum class Access : std::uint8_t {
  kLocalWrite = 1,
  kRemoteWrite = 2,
  kRemoteRead = 4,
  kRemoteAtomic = 8,
  kBindWindow = 16,  // of a region
  kZeroBased = 32    // of a window: peers name its first byte as 0
};

// A window of type 1 serves its whole domain, and one of type 2 the QP that bound it.
enum class WindowType : std::uint8_t { kType1 = 1, kType2 = 2 };

enum class MemoryKey : std::uint32_t {};

inline constexpr std::uint32_t kMaxMessageBytes = 1U << 31;

struct AddressVector {
  Gid dgid;  // if global
  Lid dlid{};
  Sl sl{};
  std::uint8_t path_bits = 0;
  bool global = false;
  wire::sa::Rate static_rate{};  // 0 is the port's own
};

struct QpContext {
  QpState state = QpState::kReset;
  PortNumber port{1};
  std::uint8_t pkey_index = 0;
  std::uint8_t access = 0;  // what the other end may do
  Mtu mtu = Mtu::k256;
  std::uint8_t timeout = 0;  // 4.096 us x 2^timeout; 0 is none
  std::uint8_t retries = 0;
  std::uint8_t rnr_retries = 0;  // 7 is no limit
  std::uint8_t min_rnr_timer = 0;
  std::uint8_t max_reads_out = 0;  // atomics too
  std::uint8_t max_reads_in = 0;
  std::uint32_t qkey = 0;
  Qpn peer{};
  std::uint32_t receive_psn = 0;  // taken on the way to RTR
  std::uint32_t send_psn = 0;     // and on the way from there to RTS
  AddressVector path;
};

}  // namespace verbena
