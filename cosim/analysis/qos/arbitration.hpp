#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "verbena/host/sm/options.hpp"

// What one port's tables do to traffic. Each mistake is a clause, to follow the port's name.
namespace verbena::qos_tools {

// The VLs that always have a packet waiting, and the bytes of such a packet on the wire.
using BusyVls = std::map<Vl, std::uint32_t>;

// Of the link's bytes. The tables' VLs are those that the port has.
std::map<Vl, double> shares_of(const sm::PortQos& tables, const BusyVls& busy);

// With `only`, it is silent about other VLs that starve.
std::vector<std::string> arbitration_mistakes(const sm::PortQos& tables, const BusyVls& busy,
                                              std::optional<Vl> only = std::nullopt);

// `asked` is the VL that the user's files give.
std::optional<std::string> mapping_mistake(Sl sl, Vl asked, VlCount operational);

}  // namespace verbena::qos_tools
