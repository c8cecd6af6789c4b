#pragma once

#include <cstdint>
#include <string>
#include <vector>

struct Dwarf;

// Turns code addresses into places in firmware's source, for either kind of core.
namespace verbena::cpu {

struct SourceFrame {
  std::string function;
  std::string file;
  int line = 0;
  std::uint64_t address = 0;
};

// Without the parameters.
std::string function_name(const char* symbol);

// Adds one for `function`, which holds `address`, after one for each that is inlined there.
// `dwarf` may be null.
void add_source_frames(Dwarf* dwarf, std::uint64_t address, std::string function,
                       std::vector<SourceFrame>& frames);

// The innermost few that are not the HAL's or a library's. There must be one at least.
std::string describe_frames(std::vector<SourceFrame> frames);

}  // namespace verbena::cpu
