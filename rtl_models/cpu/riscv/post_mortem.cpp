#include "verbena/rtl_models/cpu/riscv/post_mortem.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fmt/core.h>

#include <cstdlib>

#include "verbena/rtl_models/cpu/register_names.hpp"
#include "verbena/rtl_models/cpu/source_frames.hpp"

namespace verbena::riscv {
namespace {

template <class T>
using Allocated = std::unique_ptr<T, void (*)(void*)>;

// Moves `registers` to the caller's frame, by the rules that GCC writes for RISC-V: a frame is at
// an offset from a register, and what it saves is at offsets from the frame.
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

std::vector<cpu::SourceFrame> backtrace(const ElfFile& elf, Registers registers,
                                        const Memory& memory) {
  constexpr int kDeepest = 16;
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(
      dwarf_begin_elf(elf.handle(), DWARF_C_READ, nullptr), dwarf_end);
  const std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> eh_frame(dwarf_getcfi_elf(elf.handle()),
                                                                 dwarf_cfi_end);
  std::vector<cpu::SourceFrame> frames;
  std::uint32_t address = registers.pc;
  for (int depth = 0; depth < kDeepest; ++depth) {
    const Function* const function = elf.function_at(address);
    cpu::add_source_frames(dwarf.get(), address, function != nullptr ? function->name : "", frames);
    const std::uint32_t stack = registers.x[kStackPointer];
    const bool unwound = unwind(dwarf_getcfi(dwarf.get()), address, registers, memory) ||
                         unwind(eh_frame.get(), address, registers, memory);
    // A wild call has not touched its return address. A function that calls has a frame.
    const bool wild = depth == 0 && function == nullptr;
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

bool overflows_stack(const ElfFile& elf, std::uint32_t address, const Registers& registers) {
  // No frame is larger than this, and no register lies so near to RAM.
  constexpr std::uint32_t kReach = 256 << 20;
  const AddressRange below{elf.symbol("__stack_bottom").value_or(kRamBase) - kReach, kReach};
  return below.holds(address) && below.holds(registers.x[kStackPointer]);
}

std::string describe_access(const ElfFile& elf, const TakenTrap& taken,
                            const cpu::RegisterNames& names) {
  const auto& [trap, registers, refused] = taken;
  const char* const verb = trap.cause == Cause::kLoadFault ? "read" : "wrote";
  if (trap.origin == Trap::Origin::kPmp) {
    return fmt::format("firmware {} {:#x}, which PMP forbids", verb, trap.value);
  }
  if (overflows_stack(elf, trap.value, registers)) {
    const auto bottom = elf.symbol("__stack_bottom");
    const auto top = elf.symbol("__stack_top");
    return bottom && top ? fmt::format("the stack overflowed its {} bytes", *top - *bottom)
                         : "the stack overflowed";
  }
  if (trap.value >= kRamBase) {
    return fmt::format("firmware {} the unmapped address {:#x}, past the end of RAM", verb,
                       trap.value);
  }
  return trap.origin == Trap::Origin::kAtomic
             ? fmt::format("firmware used an atomic on {:#x}, which is not RAM", trap.value)
             : names.describe_refusal(refused);
}

}  // namespace

std::string describe_trap(const ElfFile& elf, const TakenTrap& taken,
                          const cpu::RegisterNames& names) {
  const Trap trap = taken.trap;
  switch (trap.cause) {
    case Cause::kLoadFault:
    case Cause::kStoreFault:
      return describe_access(elf, taken, names);
    case Cause::kMisalignedLoad:
    case Cause::kMisalignedStore:
      return fmt::format("firmware trapped on an atomic at the misaligned address {:#x}",
                         trap.value);
    case Cause::kFetchFault:
      return fmt::format("firmware trapped on a jump to {:#x}, which {}", trap.value,
                         trap.origin == Trap::Origin::kPmp ? "PMP forbids" : "is outside RAM");
    case Cause::kIllegalInstruction:
      return fmt::format("firmware trapped on the illegal instruction {:#x}", trap.value);
    case Cause::kBreakpoint:
      return trap.origin == Trap::Origin::kTrigger
                 ? fmt::format("firmware trapped on its own trigger at {:#x}", trap.value)
                 : "firmware trapped on an EBREAK instruction";
    case Cause::kUserCall:
    case Cause::kMachineCall:
      return "firmware trapped on an ECALL instruction";
    case Cause::kSoftwareInterrupt:
      return "firmware trapped on a software interrupt";
    case Cause::kTimerInterrupt:
      return "firmware trapped on a timer interrupt";
    case Cause::kExternalInterrupt:
      break;
  }
  return "firmware trapped on an interrupt of the PLIC";
}

std::string describe_location(const ElfFile& elf, const Registers& registers,
                              const Memory& memory) {
  return cpu::describe_frames(backtrace(elf, registers, memory));
}

}  // namespace verbena::riscv
