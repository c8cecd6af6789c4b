#pragma once

#include <string>

#include "verbena/host/driver/device_files.hpp"

// The device's limits, and what ibv_query_device() and ibv_query_port() say.
namespace verbena::driver {

inline constexpr std::uint32_t kMaxWorkRequests = (1 << 15) - 1;
inline constexpr std::uint32_t kMaxSegments = 32;
inline constexpr std::uint32_t kMaxInlineBytes = 816;  // what is left of a 1 KiB slot
inline constexpr std::uint32_t kMaxCompletions = (1 << 22) - 1;
inline constexpr std::uint32_t kMaxDomains = 1 << 17;  // in a file
inline constexpr std::uint32_t kMaxGroupsPerQp = 1024;

// Linux's ib_uverbs_query_device_resp and ib_uverbs_query_port_resp.
std::string device_attributes(const DeviceState& device, DeviceKind kind);
// What the extended query adds, after its mask and length.
std::string extended_attributes(DeviceKind kind);
std::string port_attributes(const DeviceState::Port& port);

}  // namespace verbena::driver
