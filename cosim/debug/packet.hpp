#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The framing of GDB's remote protocol.
namespace verbena::debug {

// The limit on a packet's payload, with its escapes.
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
  // The unescaped payload, after take() has returned kPacket.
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
