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
};

enum class CallId : std::uint32_t {};
// An open device file. The program picks the number.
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

// The other end broke the protocol, or has gone.
class BridgeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string encode(const Message& message);
// Throws BridgeError, as does split_words().
Message decode(std::string_view frame);

// A body that is a list: each word ends with a zero byte.
using Words = std::vector<std::string>;
std::string join_words(const Words& words);
Words split_words(std::string_view body);

}  // namespace verbena::bridge
