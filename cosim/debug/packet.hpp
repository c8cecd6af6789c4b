#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The framing of GDB's remote protocol.
namespace verbena::debug {

// Of a packet's payload, as it is sent.
inline constexpr std::size_t kMaxPacketBytes = 0x4000;

class PacketReader {
 public:
  enum class Event : std::uint8_t {
    kNone,
    kPacket,
    kBadPacket,  // it is too long, or its checksum is wrong
    kInterrupt,
    kResend,
  };

  Event take(char byte);
  // After kPacket, without its escapes.
  const std::string& payload() const { return payload_; }

 private:
  enum class State : std::uint8_t { kBetween, kPayload, kEscaped, kChecksum };

  Event take_checksum(char byte);

  State state_ = State::kBetween;
  std::string payload_;
  std::string checksum_;
  std::size_t length_ = 0;
  std::uint8_t sum_ = 0;
};

std::string frame(std::string_view payload);
std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view digits);

}  // namespace verbena::debug
