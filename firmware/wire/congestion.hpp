#pragma once

#include <array>
#include <cstdint>

#include "verbena/firmware/wire/mad.hpp"
#include "verbena/firmware/wire/units.hpp"

// Congestion control: the marks on packets, the notification packet, and the management class.
namespace verbena::wire::congestion {

// The bits of the BTH's fifth byte, which the ICRC leaves out.
inline constexpr std::uint8_t kFecn = 0x80;
inline constexpr std::uint8_t kBecn = 0x40;
// The receiver-driven scheme takes two that the standard reserves.
inline constexpr std::uint8_t kStalled = 0x20;  // it waited at a port that lacked credits
inline constexpr std::uint8_t kLimited = 0x10;  // its sender is holding back

// The marks of the response to a packet with these.
constexpr std::uint8_t echo(std::uint8_t marks) {
  return (marks & kFecn) != 0 ? kBecn : 0;
}

// What a receiver makes of a source. A standard notification has none.
enum class Verdict : std::uint8_t { kNone, kRoot, kVictim, kClear };

// The payload of a congestion notification packet (CNP). The standard reserves all of it.
namespace cnp {
inline constexpr unsigned kBytes = 16;
inline constexpr Field<Verdict> kVerdict{0, 8};
inline constexpr Field<> kReceiveMbps{32, 32};  // headers included
}  // namespace cnp

inline constexpr std::uint8_t kClassVersion = 2;
inline constexpr Field<std::uint64_t> kKey{192, 64};
inline constexpr Picoseconds kTick = nanoseconds(1024);  // of timers and time stamps

constexpr std::uint32_t ticks_at(Picoseconds time) {
  return static_cast<std::uint32_t>(time.count / kTick.count);
}

constexpr Bytes data(Mad& mad) {
  return Bytes(mad).subspan(64);
}
// The log alone starts earlier.
constexpr Bytes log_data(Mad& mad) {
  return Bytes(mad).subspan(32);
}

// A bit for each port of a switch, as one big-endian number.
using PortMask = std::array<std::uint8_t, 32>;

constexpr Field<bool> port_bit(unsigned port) {
  return {255 - port, 1};
}

namespace info {
inline constexpr AttributeId kId{0x11};
inline constexpr Field<> kTableBlocks{16, 8};
}  // namespace info

namespace key_info {
inline constexpr AttributeId kId{0x12};
inline constexpr Field<std::uint64_t> kNewKey{0, 64};
inline constexpr Field<bool> kProtect{64, 1};
inline constexpr Field<std::uint16_t> kLeasePeriod{80, 16};
inline constexpr Field<std::uint16_t> kViolations{96, 16};
}  // namespace key_info

namespace event_log {
inline constexpr AttributeId kId{0x13};
enum class Type : std::uint8_t { kSwitch = 1, kAdapter };
inline constexpr Field<Type> kType{0, 8};
inline constexpr Field<> kEvents{16, 16};
inline constexpr std::uint32_t kMostEvents = 0xFFFF;

namespace of_switch {
inline constexpr Field<> kNow{32, 32};
inline constexpr unsigned kPortMapOffset = 8;
inline constexpr unsigned kEntriesOffset = 40;
inline constexpr unsigned kEntries = 15;
inline constexpr unsigned kEntryBytes = 12;
inline constexpr Field<Lid> kSlid{0, 16};
inline constexpr Field<Lid> kDlid{16, 16};
inline constexpr Field<Sl> kSl{32, 4};
inline constexpr Field<> kTime{64, 32};
}  // namespace of_switch

namespace of_adapter {
inline constexpr Field<> kSlMap{32, 16};
inline constexpr Field<> kNow{64, 32};
inline constexpr unsigned kEntriesOffset = 12;
inline constexpr unsigned kEntries = 13;
inline constexpr unsigned kEntryBytes = 16;
inline constexpr Field<Sl> kSl{24, 4};
inline constexpr Field<Lid> kLocalLid{64, 16};
inline constexpr Field<Lid> kRemoteLid{80, 16};
inline constexpr Field<> kTime{96, 32};
}  // namespace of_adapter
}  // namespace event_log

namespace switch_setting {
inline constexpr AttributeId kId{0x14};
inline constexpr unsigned kBytes = 76;
inline constexpr Field<> kControlMap{0, 32};
inline constexpr unsigned kVictimMaskOffset = 4;
inline constexpr unsigned kCreditMaskOffset = 36;
inline constexpr Field<std::uint8_t> kThreshold{544, 4};
inline constexpr Field<std::uint8_t> kPacketSize{552, 8};
inline constexpr Field<std::uint8_t> kStarvationThreshold{560, 4};
inline constexpr Field<std::uint16_t> kStarvationDelay{576, 16};
inline constexpr Field<std::uint16_t> kMarkingRate{592, 16};
// The control map says which fields a Set means.
inline constexpr std::uint32_t kHasVictimMask = 1;
inline constexpr std::uint32_t kHasCreditMask = 2;
inline constexpr std::uint32_t kHasThreshold = 4;  // and the packet size
inline constexpr std::uint32_t kHasStarvation = 8;
inline constexpr std::uint32_t kHasMarkingRate = 16;
// Ours, in a reserved bit that any manager passes on. It counts with kHasThreshold.
inline constexpr std::uint32_t kReceiverDriven = 1U << 31;
}  // namespace switch_setting

namespace port_setting {
inline constexpr AttributeId kId{0x15};
inline constexpr unsigned kBlockEntries = 48;  // as ibccquery counts
inline constexpr unsigned kEntryBytes = 4;
inline constexpr Field<bool> kValid{0, 1};
inline constexpr Field<bool> kIsStarvation{1, 1};
inline constexpr Field<std::uint8_t> kThreshold{4, 4};
inline constexpr Field<std::uint8_t> kPacketSize{8, 8};
inline constexpr Field<std::uint16_t> kMarkingRate{16, 16};
}  // namespace port_setting

namespace adapter_setting {
inline constexpr AttributeId kId{0x16};
inline constexpr Field<std::uint16_t> kPortControl{0, 16};
inline constexpr Field<std::uint16_t> kControlMap{16, 16};  // the SLs that a Set means
inline constexpr std::uint16_t kBySl = 1;
inline constexpr std::uint16_t kReceiverDriven = 1U << 15;  // ours, likewise
inline constexpr unsigned kEntriesOffset = 4;
inline constexpr unsigned kEntryBytes = 8;
inline constexpr unsigned kBytes = kEntriesOffset + kServiceLevels * kEntryBytes;
inline constexpr Field<std::uint16_t> kTimer{0, 16};
inline constexpr Field<std::uint8_t> kIncrease{16, 8};
inline constexpr Field<std::uint8_t> kTrigger{24, 8};
inline constexpr Field<std::uint8_t> kMinimum{32, 8};
}  // namespace adapter_setting

// The congestion control table (CCT).
namespace control_table {
inline constexpr AttributeId kId{0x17};
inline constexpr unsigned kBlockEntries = 64;
inline constexpr unsigned kBlocks = 2;  // as many as OpenSM can fill
inline constexpr unsigned kEntries = kBlocks * kBlockEntries;
inline constexpr unsigned kEntriesOffset = 4;
inline constexpr unsigned kEntryBytes = 2;
inline constexpr Field<> kLimit{0, 16};
inline constexpr Field<std::uint16_t> kEntry{32, 16};
// An entry asks for a gap after each packet of its own time x multiplier / 2^shift.
inline constexpr unsigned kMultiplierBits = 14;
inline constexpr unsigned kLargestShift = 3;
inline constexpr unsigned kLargestMultiplier = (1U << kMultiplierBits) - 1;

constexpr std::uint16_t entry_of(unsigned shift, unsigned multiplier) {
  return static_cast<std::uint16_t>(shift << kMultiplierBits | multiplier);
}
constexpr unsigned shift_of(std::uint16_t entry) {
  return entry >> kMultiplierBits;
}
constexpr unsigned multiplier_of(std::uint16_t entry) {
  return entry & kLargestMultiplier;
}
}  // namespace control_table

namespace time_stamp {
inline constexpr AttributeId kId{0x18};
inline constexpr Field<> kNow{0, 32};
}  // namespace time_stamp

}  // namespace verbena::wire::congestion
