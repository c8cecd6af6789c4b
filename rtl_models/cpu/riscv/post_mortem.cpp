#include "verbena/rtl_models/cpu/riscv/post_mortem.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace verbena::riscv {
namespace {

template <class T>
using Allocated = std::unique_ptr<T, void (*)(void*)>;

struct Frame {
  std::string function;
  std::string file;
  int line = 0;
  std::uint32_t address = 0;
};

// Moves `registers` to the caller's frame, by the rules that GCC writes for RISC-V: a frame is at an
// offset from a register, and what it saves is at offsets from the frame.
bool unwind(Dwarf_CFI* cfi, std::uint32_t address, Registers& registers, const Memory& memory) {
  Dwarf_Frame* found = nullptr;
  if (cfi == nullptr || dwarf_cfi_addrframe(cfi, address, &found) != 0) {
    return false;
  }
  const Allocated<Dwarf_Frame> frame(found, std::free);
  Dwarf_Op* rule = nullptr;
  std::size_t length = 0;
  if (dwarf_frame_cfa(found, &rule, &length) != 0 || length != 1 || rule->atom != DW_OP_bregx ||
      rule->number >= kDiscard) {
    return false;
  }
  const auto base = static_cast<std::uint32_t>(registers.x[rule->number] + rule->number2);
  for (int number = 1; number < kDiscard; ++number) {
    std::array<Dwarf_Op, 3> space{};
    if (dwarf_frame_register(found, number, space.data(), &rule, &length) == 0 && length > 0 &&
        rule->atom == DW_OP_call_frame_cfa && rule[length - 1].atom != DW_OP_stack_value) {
      memory.read(static_cast<std::uint32_t>(base + (length > 1 ? rule[1].number : 0)),
                  {reinterpret_cast<std::uint8_t*>(&registers.x[number]), 4});
    }
  }
  registers.x[kStackPointer] = base;
  return true;
}

std::string name_of(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  const char* name =
      dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
  name = name != nullptr ? name : dwarf_diename(&function);
  return name != nullptr ? demangle(name) : "";
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number);
  return number;
}

// The inlined calls that `address` is in, outermost first.
void find_inlined(Dwarf_Die& parent, std::uint32_t address, std::vector<Dwarf_Die>& calls) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const bool inside = dwarf_haspc(&child, address) == 1;
    if (inside && dwarf_tag(&child) == DW_TAG_inlined_subroutine) {
      calls.push_back(child);
    }
    if (inside || dwarf_tag(&child) == DW_TAG_namespace) {
      find_inlined(child, address, calls);
    }
    if (inside) {
      return;
    }
  }
}

// One for the function at `address`, after one for each that is inlined there.
void add_frames(const ElfFile& elf, Dwarf* dwarf, std::uint32_t address,
                std::vector<Frame>& frames) {
  Frame frame{.address = address};
  const auto set_place = [&](const char* file, int line) {
    frame.file = file != nullptr ? file : "";
    frame.line = line;
  };
  if (Dwarf_Die unit; dwarf != nullptr && dwarf_addrdie(dwarf, address, &unit) != nullptr) {
    if (Dwarf_Line* const line = dwarf_getsrc_die(&unit, address)) {
      dwarf_lineno(line, &frame.line);
      set_place(dwarf_linesrc(line, nullptr, nullptr), frame.line);
    }
    std::vector<Dwarf_Die> calls;
    find_inlined(unit, address, calls);
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&unit, &files, nullptr);
    for (; !calls.empty(); calls.pop_back()) {
      frame.function = name_of(calls.back());
      frames.push_back(frame);
      set_place(dwarf_filesrc(files, number_of(calls.back(), DW_AT_call_file), nullptr, nullptr),
                static_cast<int>(number_of(calls.back(), DW_AT_call_line)));
    }
  }
  const Function* const function = elf.function_at(address);
  frame.function = function != nullptr ? function->name : "";
  frames.push_back(frame);
}

std::vector<Frame> backtrace(const ElfFile& elf, Registers registers, const Memory& memory) {
  constexpr int kDeepest = 16;
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(
      dwarf_begin_elf(elf.handle(), DWARF_C_READ, nullptr), dwarf_end);
  const std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> eh_frame(dwarf_getcfi_elf(elf.handle()),
                                                                 dwarf_cfi_end);
  std::vector<Frame> frames;
  std::uint32_t address = registers.pc;
  for (int depth = 0; depth < kDeepest; ++depth) {
    add_frames(elf, dwarf.get(), address, frames);
    const std::uint32_t stack = registers.x[kStackPointer];
    const bool unwound = unwind(dwarf_getcfi(dwarf.get()), address, registers, memory) ||
                         unwind(eh_frame.get(), address, registers, memory);
    // A wild call has not touched its return address. A function that calls has a frame.
    const bool wild = depth == 0 && elf.function_at(address) == nullptr;
    if (!(unwound || wild) || (depth > 0 && registers.x[kStackPointer] == stack)) {
      break;
    }
    address = registers.x[kReturnAddress] - 1;  // inside the call
    if (elf.function_at(address) == nullptr) {
      break;
    }
  }
  return frames;
}

bool is_plumbing(const Frame& frame) {
  const auto in = [&](std::string_view folder) {
    return frame.file.find(folder) != std::string::npos;
  };
  return frame.function.starts_with("verbena::hal::") || in("firmware/hal/") ||
         in("firmware/riscv/") || in("firmware/wire/field.hpp") || in("/include/c++/") ||
         in("picolibc") || in("/libgcc/");
}

std::string describe(const Frame& frame) {
  if (frame.function.empty()) {
    return fmt::format("the code at {:#x}", frame.address);
  }
  return frame.line == 0
             ? fmt::format("{} (at {:#x})", frame.function, frame.address)
             : fmt::format("{} ({}:{})", frame.function,
                           std::filesystem::path(frame.file).filename().string(), frame.line);
}

bool overflows_stack(const ElfFile& elf, std::uint32_t address, const Registers& registers) {
  // No frame is larger than this, and no register lies so near to RAM.
  constexpr std::uint32_t kReach = 256 << 20;
  const AddressRange below{elf.symbol("__stack_bottom").value_or(kRamBase) - kReach, kReach};
  return below.holds(address) && below.holds(registers.x[kStackPointer]);
}

std::string describe_access(const ElfFile& elf, Trap trap, const Registers& registers) {
  if (overflows_stack(elf, trap.value, registers)) {
    const auto bottom = elf.symbol("__stack_bottom");
    const auto top = elf.symbol("__stack_top");
    return bottom && top ? fmt::format("the stack overflowed its {} bytes", *top - *bottom)
                         : "the stack overflowed";
  }
  const char* const verb = trap.cause == Cause::kLoadFault ? "read" : "wrote";
  return trap.value < kRamBase
             ? fmt::format("firmware {} the unmapped register address {:#x}", verb, trap.value)
             : fmt::format("firmware {} the unmapped address {:#x}, past the end of RAM", verb,
                           trap.value);
}

}  // namespace

std::string describe_trap(const ElfFile& elf, Trap trap, const Registers& registers) {
  switch (trap.cause) {
    case Cause::kLoadFault:
    case Cause::kStoreFault:
      return describe_access(elf, trap, registers);
    case Cause::kFetchFault:
      return fmt::format("firmware trapped on a jump to {:#x}, which is outside RAM", trap.value);
    case Cause::kIllegalInstruction:
      return fmt::format("firmware trapped on the illegal instruction {:#x}", trap.value);
    case Cause::kBreakpoint:
      return "firmware trapped on an EBREAK instruction";
    case Cause::kEnvironmentCall:
      return "firmware trapped on an ECALL instruction";
    case Cause::kTimerInterrupt:
      return "firmware trapped on a timer interrupt";
    case Cause::kExternalInterrupt:
      break;
  }
  return "firmware trapped on the chip's interrupt";
}

std::string describe_location(const ElfFile& elf, const Registers& registers,
                              const Memory& memory) {
  constexpr std::size_t kShown = 3;
  std::vector<Frame> frames = backtrace(elf, registers, memory);
  if (!std::ranges::all_of(frames, is_plumbing)) {
    std::erase_if(frames, is_plumbing);
  }
  std::string text = describe(frames.front());
  for (std::size_t i = 1; i < std::min(frames.size(), kShown); ++i) {
    text += ", called from " + describe(frames[i]);
  }
  return text;
}

}  // namespace verbena::riscv
