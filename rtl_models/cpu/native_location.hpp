#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace verbena::cpu {

// Where firmware was, from addresses in this process, innermost first.
std::string describe_native_location(std::span<const std::uintptr_t> calls);

}  // namespace verbena::cpu
