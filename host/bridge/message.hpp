#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "verbena/firmware/wire/field.hpp"

// What programs and the simulator say to each other. docs/bridge.md has the protocol.
namespace verbena::bridge {

inline constexpr std::uint32_t kProtocolVersion = 1;
inline constexpr std::string_view kGreeting = "verbena";
inline constexpr std::size_t kMaxMessageBytes = std::size_t{64} << 20;

enum class Kind : std::uint32_t {
  // Calls, each of which gets a reply.
  kHello = 1,
  kAttach,
  kOpen,
  kIoctl,
  kClose,
  kSync,
  kControl,
  // From a program, without a reply.
  kWrite,
  // From the simulator.
  kReply,
  kRefusal,
  kData,
  kSysfs,
  kProbe,
  kReadable,
  kDmaRead,
  kDmaWrite,
  // More calls.
  kCommand,
  kRead,
  kResolve,
  // More from a program, without a reply.
  kDmaDone,
  kIdle,
  // More calls.
  kSinceHalt,
  kClientName,
  kServeDma,
  kDescribe,
  kCounters,
  kSinceHold,
  // From a program, without a reply.
  kSleep,
  // More from the simulator.
  kWake,
  kQpFailed,
};

// In reply to kSinceHalt, in place of milliseconds.
inline constexpr std::uint32_t kNoDebugger = 0xFFFF'FFFF;

// As the value of an Open: the program is a rank of an MPI job.
inline constexpr std::uint32_t kOpenedByMpi = 1;

enum class CallId : std::uint32_t {};
// An open device file, by its descriptor.
enum class FileId : std::uint32_t {};

struct Header {
  Kind kind{};
  CallId call{};
  FileId file{};
  std::uint32_t value = 0;
};
static_assert(sizeof(Header) == 16);

struct Message : Header {
  std::string body;

  wire::ConstBytes bytes() const {
    return {reinterpret_cast<const std::uint8_t*>(body.data()), body.size()};
  }
  wire::Bytes bytes() { return {reinterpret_cast<std::uint8_t*>(body.data()), body.size()}; }
};

// What follows the name, and its zero byte, when a file that does DMA opens. All are addresses.
struct MemoryOffer {
  std::uint64_t mappable_base = 0;  // of a uverbs file's rings; see RingAddress
  // Of this structure, for the simulator to try reading. 0 asks for DMA across the bridge.
  std::uint64_t probe = 0;
  std::uint64_t clock = 0;  // a SharedClock, if the program is to see simulated time
};

struct SharedClock {
  std::int64_t picoseconds = 0;       // of the last thing that the program could notice
  std::uint64_t notices = 0;          // how many there were, counted after each
  std::int64_t post_picoseconds = 0;  // that posting a request takes
};

// What starts the body of a DMA request, and of a command's reply.
struct MemoryRange {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

template <class Structure>
std::string bytes_of_structure(const Structure& structure) {
  return {reinterpret_cast<const char*>(&structure), sizeof structure};
}

// The other end broke the protocol, or has gone.
class BridgeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Takes it from the front of `bytes`.
template <class Structure>
Structure take_structure(std::string_view& bytes) {
  Structure structure;
  if (bytes.copy(reinterpret_cast<char*>(&structure), sizeof structure) != sizeof structure) {
    throw BridgeError("a message is too short");
  }
  bytes.remove_prefix(sizeof structure);
  return structure;
}

std::string encode(const Message& message);
// Throws BridgeError, as does split_words().
Message decode(std::string_view frame);

// A body that is a list: each word ends with a zero byte.
using Words = std::vector<std::string>;
std::string join_words(const Words& words);
Words split_words(std::string_view body);

}  // namespace verbena::bridge
