#include "verbena/cosim/debug/packet.hpp"

#include <charconv>

namespace verbena::debug {
namespace {

constexpr char kEscape = '}';
constexpr char kEscapeMask = 0x20;
constexpr char kControlC = 3;

}  // namespace

PacketReader::Event PacketReader::take(char byte) {
  // No payload holds a bare one, so this recovers from a packet that was cut short.
  if (byte == '$') {
    *this = {};
    state_ = State::kPayload;
    return Event::kNone;
  }
  if (state_ == State::kBetween) {
    if (byte == kControlC) {
      return Event::kInterrupt;
    }
    return byte == '-' ? Event::kResend : Event::kNone;
  }
  if (state_ == State::kChecksum) {
    return take_checksum(byte);
  }
  if (byte == '#') {
    state_ = State::kChecksum;
    return Event::kNone;
  }
  sum_ += static_cast<std::uint8_t>(byte);
  if (++length_ > kMaxPacketBytes) {
    return Event::kNone;
  }
  if (state_ == State::kEscaped) {
    payload_ += static_cast<char>(byte ^ kEscapeMask);
    state_ = State::kPayload;
  } else if (byte == kEscape) {
    state_ = State::kEscaped;
  } else {
    payload_ += byte;
  }
  return Event::kNone;
}

PacketReader::Event PacketReader::take_checksum(char byte) {
  checksum_ += byte;
  if (checksum_.size() < 2) {
    return Event::kNone;
  }
  state_ = State::kBetween;
  const bool intact = from_hex(checksum_) == std::string(1, static_cast<char>(sum_));
  return intact && length_ <= kMaxPacketBytes ? Event::kPacket : Event::kBadPacket;
}

std::string frame(std::string_view payload) {
  std::string packet = "$";
  for (const char byte : payload) {
    if (byte == '$' || byte == '#' || byte == '*' || byte == kEscape) {
      packet += {kEscape, static_cast<char>(byte ^ kEscapeMask)};
    } else {
      packet += byte;
    }
  }
  std::uint8_t sum = 0;
  for (const char byte : std::string_view(packet).substr(1)) {
    sum += static_cast<std::uint8_t>(byte);
  }
  return packet + '#' + to_hex(std::string(1, static_cast<char>(sum)));
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string digits;
  for (const char byte : bytes) {
    digits += {kDigits[byte >> 4 & 0xF], kDigits[byte & 0xF]};
  }
  return digits;
}

std::optional<std::string> from_hex(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    std::uint8_t byte = 0;
    const char* const first = &digits.front();
    if (std::from_chars(first, first + 2, byte, 16).ptr != first + 2) {
      return std::nullopt;
    }
    bytes += static_cast<char>(byte);
  }
  return digits.empty() ? std::optional(bytes) : std::nullopt;
}

}  // namespace verbena::debug
