#pragma once

#include "verbena/firmware/wire/link.hpp"
#include "verbena/firmware/wire/mad.hpp"

// Adaptive routing: the link message, and the vendor SMPs that set it up.
namespace verbena {

enum class AdaptiveMode : std::uint8_t { kOff, kFree, kBounded };
enum class PortLoad : std::uint8_t { kUnloaded, kLoaded, kOverloaded };

// A switch's height above the hosts: 0 for a leaf.
enum class SwitchRank : std::uint8_t {};

// One of a switch's sets of equally good ports.
enum class PortGroup : std::uint8_t {};
inline constexpr unsigned kPortGroups = 256;
// In the table it leaves a LID on its fixed port. Its own ports are those to the switches below.
inline constexpr PortGroup kNoGroup{};

}  // namespace verbena

namespace verbena::wire {

// From a switch to those below it: how loaded its way down to these LIDs is.
struct LoadMessage {
  static constexpr unsigned kBytes = 8;  // its CRC included

  Lid first{};
  Lid last{};
  SwitchRank rank{};
  PortLoad load{};
};

// A Set also empties the groups and both tables.
namespace adaptive_info {
inline constexpr AttributeId kId{0xFFA0};
inline constexpr Field<AdaptiveMode> kMode{0, 8};
inline constexpr Field<SwitchRank> kRank{8, 8};
inline constexpr Field<bool> kLoadMessages{23, 1};
inline constexpr Field<std::uint16_t> kUnloaded{32, 16};  // these three in credits
inline constexpr Field<std::uint16_t> kLoaded{48, 16};
inline constexpr Field<std::uint16_t> kOverloaded{64, 16};
inline constexpr Field<> kHoldNanoseconds{96, 32};
inline constexpr Field<> kIntervalNanoseconds{128, 32};
inline constexpr Field<PortGroup> kDetourSources{160, 8};
inline constexpr Field<std::uint16_t> kDetourBias{176, 16};  // in credits
}  // namespace adaptive_info

// The modifier is the block. Bit n of a group's byte b, from the least, stands for port 8 b + n.
namespace adaptive_groups {
inline constexpr AttributeId kId{0xFFA1};
inline constexpr unsigned kGroupBytes = 32;
inline constexpr unsigned kBlockEntries = 2;
}  // namespace adaptive_groups

// The modifier is the block. A byte for each LID: its group.
namespace adaptive_table {
inline constexpr AttributeId kId{0xFFA2};
inline constexpr unsigned kBlockEntries = 64;
}  // namespace adaptive_table

// The modifier is the block. A byte for each group: the group of its detours.
namespace adaptive_detours {
inline constexpr AttributeId kId{0xFFA3};
inline constexpr unsigned kBlockEntries = 64;
}  // namespace adaptive_detours

}  // namespace verbena::wire
