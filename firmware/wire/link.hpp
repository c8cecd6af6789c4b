#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena {

// The value is the number of lanes.
enum class LinkWidth : std::uint8_t { k1x = 1, k2x = 2, k4x = 4, k8x = 8, k12x = 12 };

inline constexpr std::array kLinkWidths{LinkWidth::k1x, LinkWidth::k2x, LinkWidth::k4x,
                                        LinkWidth::k8x, LinkWidth::k12x};

// Its bit in PortInfo's LinkWidth fields.
constexpr std::uint32_t width_bit(LinkWidth width) {
  switch (width) {
    case LinkWidth::k1x:
      return 1;
    case LinkWidth::k4x:
      return 2;
    case LinkWidth::k8x:
      return 4;
    case LinkWidth::k12x:
      return 8;
    case LinkWidth::k2x:
      return 16;
  }
  return 0;
}

// Slowest first.
enum class LaneSpeed : std::uint8_t { kSdr, kDdr, kQdr, kFdr10, kFdr, kEdr, kHdr, kNdr, kXdr };

struct LaneSpeedInfo {
  const char* name;
  double gigabits_per_second;  // of data, after line coding
};

inline constexpr std::array<LaneSpeedInfo, 9> kLaneSpeeds{{{"SDR", 2},
                                                           {"DDR", 4},
                                                           {"QDR", 8},
                                                           {"FDR10", 10},
                                                           {"FDR", 14.0625 * 64 / 66},
                                                           {"EDR", 25},
                                                           {"HDR", 50},
                                                           {"NDR", 100},
                                                           {"XDR", 200}}};

constexpr std::uint32_t speed_bit(LaneSpeed speed) {
  return std::uint32_t{1} << raw(speed);
}

struct LinkRate {
  LinkWidth width = LinkWidth::k4x;
  LaneSpeed speed = LaneSpeed::kQdr;

  constexpr bool operator==(const LinkRate&) const = default;
  constexpr BitRate data_rate() const {
    return {raw(width) * kLaneSpeeds[raw(speed)].gigabits_per_second};
  }
};

enum class PortState : std::uint8_t { kNoChange, kDown, kInit, kArmed, kActive };

enum class PhysicalState : std::uint8_t {
  kNoChange = 0,
  kSleep = 1,
  kPolling = 2,
  kDisabled = 3,
  kLinkUp = 5
};

enum class Mtu : std::uint8_t { k256 = 1, k512, k1024, k2048, k4096 };

constexpr std::uint32_t bytes_of(Mtu mtu) {
  return std::uint32_t{128} << raw(mtu);
}

// PortInfo's code for a number of data VLs.
enum class VlCount : std::uint8_t { kNoChange, k1, k2, k4, k8, k15 };

constexpr unsigned count_of(VlCount code) {
  return std::min(1U << raw(code) >> 1, kMaxDataVls);
}

}  // namespace verbena
