#pragma once

#include "verbena/firmware/wire/field.hpp"

// A selective NAK, which is not in the standard. It is a NAK for a PSN sequence error whose payload
// lists the ranges of PSNs that are missing. A requester that ignores the payload goes back to the
// BTH's PSN, as for any such NAK.
namespace verbena::wire::selective_nak {

inline constexpr unsigned kRangeBytes = 8;
inline constexpr unsigned kMaxRanges = 32;  // which fill the smallest MTU
inline constexpr Field<> kFirstPsn{8, 24};
inline constexpr Field<> kPackets{40, 24};

}  // namespace verbena::wire::selective_nak
