#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "verbena/firmware/wire/link.hpp"

namespace verbena::traffic {

// What a sender tells the subnet administrator, beside the two ends.
struct PathQuery {
  std::optional<std::uint64_t> service_id;
  std::optional<std::uint16_t> qos_class;
  std::optional<PKey> pkey;

  auto operator<=>(const PathQuery&) const = default;
  bool empty() const { return *this == PathQuery{}; }
};

// How a sender reaches one receiver.
struct Path {
  Sl sl{};
  Mtu mtu = Mtu::k2048;
  std::uint8_t pkey_index = 0;
  double rate_share = 1;  // of the sender's link, under a rate limit
};

}  // namespace verbena::traffic
