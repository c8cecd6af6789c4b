#pragma once

#include <cstdint>

namespace verbena::sm {

enum class CongestionControl : std::uint8_t { kOff, kStandard, kReceiverDriven };

struct CongestionOptions {
  CongestionControl control = CongestionControl::kOff;
};

}  // namespace verbena::sm
