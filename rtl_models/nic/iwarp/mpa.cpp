#include "verbena/rtl_models/nic/iwarp/mpa.hpp"

#include <algorithm>
#include <array>

namespace verbena::chip {
namespace {

constexpr std::size_t kLengthBytes = 2;
constexpr std::size_t kMarkerBytes = 4;
constexpr std::size_t kCrcBytes = 4;
constexpr std::size_t kMarkerInterval = 512;
constexpr wire::Field<> kUlpduLength{0, 16};
constexpr wire::Field<> kFpduPointer{16, 16};
constexpr wire::Field<> kWholeCrc{0, 32};

constexpr std::size_t padding_for(std::size_t ulpdu_bytes) {
  return (4 - (kLengthBytes + ulpdu_bytes) % 4) % 4;
}

}  // namespace

std::uint32_t MpaFramer::largest_ulpdu(std::uint32_t segment_bytes) const {
  const std::size_t markers =
      markers_ ? (segment_bytes + kMarkerInterval - 1) / kMarkerInterval : 0;
  return static_cast<std::uint32_t>(segment_bytes - segment_bytes % 4 - kLengthBytes - kCrcBytes -
                                    markers * kMarkerBytes);
}

bool MpaFramer::ends_at_marker(std::size_t ulpdu_bytes) const {
  const std::size_t bytes = fpdu_bytes(ulpdu_bytes);
  return first_marker() < bytes && (bytes - first_marker()) % kMarkerInterval == 0;
}

// Markers lie between words, even if someone has set ISS_ULP or IRS_ULP to what is not so.
std::size_t MpaFramer::first_marker() const {
  return markers_ ? (kMarkerInterval - position_ % kMarkerInterval) % kMarkerInterval / 4 * 4
                  : SIZE_MAX;
}

// A marker between two FPDUs belongs to the second.
std::size_t MpaFramer::length_offset() const {
  return first_marker() == 0 ? kMarkerBytes : 0;
}

std::size_t MpaFramer::fpdu_bytes(std::size_t ulpdu_bytes) const {
  std::size_t bytes = kLengthBytes + ulpdu_bytes + padding_for(ulpdu_bytes) + kCrcBytes;
  for (std::size_t marker = first_marker(); marker < bytes; marker += kMarkerInterval) {
    bytes += kMarkerBytes;
  }
  return bytes;
}

std::uint32_t MpaFramer::pointer_at(std::size_t marker) const {
  return static_cast<std::uint16_t>(marker == 0 ? 0 : marker - length_offset());
}

// As the field holds it: the least significant byte first.
std::uint32_t MpaFramer::crc_of(wire::ConstBytes bytes) const {
  crc_->resume(blocks::Crc32c::kEmpty);
  crc_->append(bytes);
  return __builtin_bswap32(crc_->value());
}

void MpaFramer::frame(wire::ConstBytes header, wire::ConstBytes payload,
                      std::vector<std::uint8_t>& out) {
  const std::size_t ulpdu_bytes = header.size() + payload.size();
  std::array<std::uint8_t, kLengthBytes> length{};
  kUlpduLength.set(length, static_cast<std::uint32_t>(ulpdu_bytes));
  constexpr std::array<std::uint8_t, 3 + kCrcBytes> kZeros{};
  const wire::ConstBytes trailer = std::span(kZeros).first(padding_for(ulpdu_bytes) + kCrcBytes);

  out.clear();
  std::size_t marker = first_marker();
  for (wire::ConstBytes part : {wire::ConstBytes(length), header, payload, trailer}) {
    while (!part.empty()) {
      if (out.size() == marker) {
        out.resize(marker + kMarkerBytes);
        kFpduPointer.set(std::span(out).last(kMarkerBytes), pointer_at(marker));
        marker += kMarkerInterval;
      }
      const wire::ConstBytes piece = part.first(std::min(part.size(), marker - out.size()));
      out.insert(out.end(), piece.begin(), piece.end());
      part = part.subspan(piece.size());
    }
  }
  if (crc_ != nullptr) {
    const wire::Bytes fpdu(out);
    kWholeCrc.set(fpdu.last(kCrcBytes), crc_of(fpdu.first(fpdu.size() - kCrcBytes)));
  }
  position_ += static_cast<std::uint32_t>(out.size());
}

std::optional<MpaFramer::Fpdu> MpaFramer::unframe(wire::ConstBytes stream,
                                                  std::vector<std::uint8_t>& room) {
  if (stream.size() < length_offset() + kLengthBytes) {
    return std::nullopt;
  }
  const std::size_t ulpdu_bytes = kUlpduLength.get(stream.subspan(length_offset()));
  Fpdu fpdu{fpdu_bytes(ulpdu_bytes)};
  if (stream.size() < fpdu.bytes) {
    return std::nullopt;
  }
  wire::ConstBytes body = stream.first(fpdu.bytes - kCrcBytes);
  if (crc_ != nullptr && crc_of(body) != kWholeCrc.get(stream.subspan(body.size()))) {
    fpdu.fault = wire::rdmap::Cause::kBadCrc;
  }
  if (first_marker() < body.size()) {
    room.assign(body.data(), body.subspan(first_marker()).data());
    for (std::size_t marker = first_marker(); marker < body.size(); marker += kMarkerInterval) {
      const wire::ConstBytes rest = body.subspan(marker);
      // A pointer's two low bits count as zero.
      if (!fpdu.fault && kFpduPointer.get(rest) / 4 * 4 != pointer_at(marker)) {
        fpdu.fault = wire::rdmap::Cause::kBadMarker;
      }
      const wire::ConstBytes piece =
          rest.first(std::min(rest.size(), kMarkerInterval)).subspan(kMarkerBytes);
      room.insert(room.end(), piece.begin(), piece.end());
    }
    body = room;
  }
  fpdu.ulpdu = body.subspan(kLengthBytes, ulpdu_bytes);
  position_ += static_cast<std::uint32_t>(fpdu.bytes);
  return fpdu;
}

}  // namespace verbena::chip
