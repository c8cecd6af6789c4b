#pragma once

#include <cstdint>

#include "verbena/host/sm/subnet.hpp"

// Which of several subnet managers is the master.
namespace verbena::sm {

using ManagerState = wire::sm_info::State;

// What SMInfo says of a manager.
struct SmInfo {
  static constexpr std::uint32_t kHighestPriority = 15;

  Guid guid{};
  std::uint32_t activity = 0;
  std::uint32_t priority = kHighestPriority;
  ManagerState state = ManagerState::kDiscovering;

  static SmInfo decode(const AttributeData& data);
  AttributeData encode() const;

  // Any master is left alone. Only where both would otherwise give way, or both go ahead, does the
  // higher priority and then the lower GUID win.
  bool yields_to(const SmInfo& other) const;
};

struct OtherManager {
  PortRef port;
  SmInfo info;
};

}  // namespace verbena::sm
