#pragma once

#include <string>

#include "verbena/rtl_models/cpu/riscv/elf_file.hpp"
#include "verbena/rtl_models/cpu/riscv/hart.hpp"

// Words for what went wrong, and where.
namespace verbena::riscv {

// A clause. `registers` are as they were when the trap came.
std::string describe_trap(const ElfFile& elf, Trap trap, const Registers& registers);

// The innermost function that belongs to neither the HAL nor a library, with its file and line, and
// its nearest callers.
std::string describe_location(const ElfFile& elf, const Registers& registers, const Memory& memory);

}  // namespace verbena::riscv
