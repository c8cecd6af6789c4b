#pragma once

#include <cstdint>

#include "verbena/firmware/wire/offload_ids.hpp"

// What a program writes to /dev/infiniband/offload0. An open file is one listener or one
// connection. Each write() is a Command, and returns when that is done; docs/offload-host.md has
// their errors.
namespace verbena::driver::toe::abi {

inline constexpr const char* kPath = "/dev/infiniband/offload0";
inline constexpr std::uint32_t kMostTransfer = 128 * 1024;
inline constexpr std::uint32_t kLeastReceiveBuffer = 1024;
inline constexpr std::uint32_t kMostReceiveBuffer = 16'383 * 1024;

enum class Operation : std::uint32_t {
  kListen = 1,   // on `local_port`; responds with Ends
  kAccept,       // from the file `listener`; responds with Ends
  kConnect,      // to `peer` and `peer_port`; responds with Ends
  kSend,         // the bytes that follow the Command
  kReceive,      // up to `bytes`; responds with a Count, and then the data
  kFlush,        // waits until all that was sent is acknowledged
  kShutdown,     // sends a FIN
  kAbort,        // sends a reset
  kAwaitEnd,     // waits until the connection is over
  kPostBuffer,   // `bytes` at `address`
  kAwaitBuffer,  // the oldest, for `timeout_us` unless that is 0; responds with a Count
  kCancelBuffers,
  kPlacementOff,  // data comes through kReceive
  kPlacementOn,
};

namespace flag {
// For kListen and kConnect.
inline constexpr std::uint32_t kNagle = 1U << 0;
inline constexpr std::uint32_t kQuickAck = 1U << 1;
inline constexpr std::uint32_t kKeepalive = 1U << 2;
inline constexpr std::uint32_t kPlacement = 1U << 3;
inline constexpr std::uint32_t kHasSl = 1U << 4;
// For kSend.
inline constexpr std::uint32_t kMore = 1U << 5;
// For kPostBuffer.
inline constexpr std::uint32_t kIgnorePush = 1U << 6;
}  // namespace flag

struct Command {
  Operation operation{};
  std::uint32_t flags = 0;
  std::uint64_t response = 0;  // its address
  std::uint64_t address = 0;
  std::uint32_t bytes = 0;  // for kListen and kConnect, the receive buffer or 0
  std::uint32_t timeout_us = 0;
  std::uint32_t listener = 0;
  Ipv4Address peer{};
  TcpPort peer_port{};
  TcpPort local_port{};
  std::uint32_t sl = 0;
};
static_assert(sizeof(Command) == 48);

struct Ends {
  FourTuple tuple;
  std::uint32_t tid = 0;  // of a connection
};
static_assert(sizeof(Ends) == 16);

struct Count {
  std::uint32_t bytes = 0;
  std::uint32_t at_end = 0;  // 1 if the peer has closed, and nothing follows
};

}  // namespace verbena::driver::toe::abi
