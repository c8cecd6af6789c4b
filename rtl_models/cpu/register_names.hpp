#pragma once

#include <cstdint>
#include <string>

#include "verbena/rtl_models/cpu/observer.hpp"

// Puts register addresses, and what was wrong with an access to one, into words.
namespace verbena::cpu {

// Such as "port[3].pkey[1]", or the address in hex if no register is there.
std::string register_name(std::uint32_t address);

// Each is a clause that starts with "firmware".
std::string describe_refusal(const Access& access);
std::string describe_bad_index(std::uint32_t array, std::uint32_t index);

}  // namespace verbena::cpu
