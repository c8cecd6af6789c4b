#pragma once

#include <span>

#include "verbena/firmware/regs/register.hpp"

// How the catalog describes registers to debuggers.
namespace verbena::regs::catalog {

struct Field {
  const char* name;
  unsigned lsb;
  unsigned width;
  std::uint64_t legal_codes;  // a bit for each value that may be written, or 0 if all may
};

struct Register {
  const char* name;
  std::uint32_t offset;
  unsigned width;  // in bits
  unsigned count;
  bool readable;
  bool writable;
  std::span<const Field> fields;  // none if it is one value
};

struct Memory {
  const char* name;
  std::uint32_t offset;
  std::uint32_t size;
  bool readable;
  bool writable;
};

struct Block {
  const char* name;
  Window window;
  bool core_only;  // it answers the RISC-V core alone
  std::span<const Register> registers;
  std::span<const Memory> memories;
};

}  // namespace verbena::regs::catalog
