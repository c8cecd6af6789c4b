#pragma once

#include <cstdint>

namespace verbena {

enum class Lid : std::uint16_t {};
enum class Guid : std::uint64_t {};
enum class PortNumber : std::uint8_t {};
enum class Vl : std::uint8_t {};  // virtual lane
enum class Sl : std::uint8_t {};  // service level
enum class Qpn : std::uint32_t {};
enum class PKey : std::uint16_t {};

// The number behind an id or enumerator.
template <class Enum>
constexpr auto raw(Enum value) {
  return static_cast<__underlying_type(Enum)>(value);
}

inline constexpr Lid kNoLid{0};
inline constexpr Lid kLastUnicastLid{0xBFFF};
inline constexpr Lid kFirstMulticastLid{0xC000};
inline constexpr Lid kPermissiveLid{0xFFFF};

constexpr bool is_unicast(Lid lid) {
  return lid != kNoLid && lid <= kLastUnicastLid;
}
constexpr bool is_multicast(Lid lid) {
  return lid >= kFirstMulticastLid && lid != kPermissiveLid;
}

inline constexpr unsigned kMaxPorts = 254;
inline constexpr unsigned kMaxAdapterPorts = 16;
inline constexpr PortNumber kManagementPort{0};
inline constexpr PortNumber kNoPort{255};  // in a forwarding table: no route

inline constexpr unsigned kServiceLevels = 16;
inline constexpr unsigned kMaxDataVls = 15;
inline constexpr Vl kManagementVl{15};

inline constexpr Qpn kSubnetManagementQp{0};
inline constexpr Qpn kGeneralServicesQp{1};
inline constexpr Qpn kMulticastQp{0xFFFFFF};

inline constexpr PKey kDefaultPKey{0xFFFF};
inline constexpr std::uint64_t kDefaultSubnetPrefix = 0xFE80'0000'0000'0000;

enum class NodeType : std::uint8_t { kAdapter = 1, kSwitch = 2, kRouter = 3 };

}  // namespace verbena
