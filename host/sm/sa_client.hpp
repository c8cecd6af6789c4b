#pragma once

#include <optional>

#include "verbena/firmware/wire/sa.hpp"

// What a host sends to any subnet administrator. The caller sets the transaction id.
namespace verbena::sm {

inline constexpr std::uint32_t kGroupQKey = 0x0B1B;  // IPoIB's, which needs no privilege

// A request with a blank record.
wire::Mad sa_request(wire::Method method, wire::AttributeId attribute,
                     wire::sa::ComponentMask components = 0);

// Joins `group`, and creates it at the lowest rate if need be, so that any port may join. Only the
// two full states can create a group.
wire::Mad join_request(Gid group, Gid port, JoinState state, Mtu mtu, PKey pkey = kDefaultPKey);
// The group's LID, if `response` grants a join.
std::optional<Lid> joined_lid(wire::ConstBytes response);

}  // namespace verbena::sm
