#pragma once

#include <string>

#include "verbena/rtl_models/cpu/register_names.hpp"
#include "verbena/rtl_models/cpu/riscv/elf_file.hpp"
#include "verbena/rtl_models/cpu/riscv/hart.hpp"

// Words for what went wrong, and where.
namespace verbena::riscv {

struct TakenTrap {
  Trap trap;
  Registers registers;  // as they were when it came
  cpu::Access refused;  // if it is an access fault of the bus
};

// A clause.
std::string describe_trap(const ElfFile& elf, const TakenTrap& taken,
                          const cpu::RegisterNames& names);

// The innermost function that belongs to neither the HAL nor a library, with its file and line, and
// its nearest callers.
std::string describe_location(const ElfFile& elf, const Registers& registers, const Memory& memory);

}  // namespace verbena::riscv
