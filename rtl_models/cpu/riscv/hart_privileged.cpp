// The hart's privilege modes, traps, interrupts and memory protection.
#include "verbena/rtl_models/cpu/riscv/csr.hpp"
#include "verbena/rtl_models/cpu/riscv/hart.hpp"

namespace verbena::riscv {

std::optional<Cause> Hart::due_interrupt() const {
  if (!has_wake_up() ||
      (privilege_ == Privilege::kMachine && (csrs_.mstatus & mstatus::kMie) == 0)) {
    return std::nullopt;
  }
  for (const Cause cause : {Cause::kExternalInterrupt, Cause::kSoftwareInterrupt}) {
    if ((csrs_.mie & pending_ & bit_of(cause)) != 0) {
      return cause;
    }
  }
  return Cause::kTimerInterrupt;
}

void Hart::enter_handler(Trap trap) {
  using namespace mstatus;
  constexpr std::uint32_t kVectored = 1;
  csrs_.mepc = registers_.pc;
  csrs_.mcause = static_cast<std::uint32_t>(trap.cause);
  csrs_.mtval = trap.value;
  csrs_.mstatus = (csrs_.mstatus & (kMprv | kTw)) | ((csrs_.mstatus & kMie) != 0 ? kMpie : 0) |
                  (privilege_ == Privilege::kMachine ? kMpp : 0);
  privilege_ = Privilege::kMachine;
  is_checked_ = needs_checks();
  reservation_.reset();
  const bool vectored = (csrs_.mtvec & kVectored) != 0 && is_interrupt(trap.cause);
  registers_.pc = exception_handler() + (vectored ? 4 * (csrs_.mcause & 31) : 0);
  cycle_ += cost::kTrap;
}

// Returns where to go on.
std::uint32_t Hart::leave_handler() {
  using namespace mstatus;
  privilege_ = (csrs_.mstatus & kMpp) != 0 ? Privilege::kMachine : Privilege::kUser;
  csrs_.mstatus = (csrs_.mstatus & (privilege_ == Privilege::kMachine ? kMprv | kTw : kTw)) |
                  kMpie | ((csrs_.mstatus & kMpie) != 0 ? kMie : 0);
  is_checked_ = needs_checks();
  reservation_.reset();
  return csrs_.mepc;
}

bool Hart::may_wait() const {
  return privilege_ == Privilege::kMachine || (csrs_.mstatus & mstatus::kTw) == 0;
}

Privilege Hart::data_privilege() const {
  const bool as_user = (csrs_.mstatus & (mstatus::kMprv | mstatus::kMpp)) == mstatus::kMprv;
  return as_user ? Privilege::kUser : privilege_;
}

// As Sdtrig recommends, so that a trigger cannot fire again in its own handler.
bool Hart::triggers_are_on() const {
  return privilege_ == Privilege::kUser || (csrs_.mstatus & mstatus::kMie) != 0;
}

bool Hart::needs_checks() const {
  return pmp_.can_refuse(data_privilege()) ||
         (triggers_are_on() && triggers_.any_is_armed_for(privilege_));
}

// In the order of the privileged specification's table of exception priorities.
std::optional<Trap> Hart::check(const Instruction& instruction) const {
  using enum Trap::Origin;
  const bool has_triggers = triggers_are_on() && triggers_.any_is_armed_for(privilege_);
  const std::uint32_t pc = registers_.pc;
  if (has_triggers && triggers_.fires_on({.bytes = {pc, 2}, .executes = true}, privilege_)) {
    return Trap{Cause::kBreakpoint, pc, kTrigger};
  }
  // An instruction is fetched in halves, which may lie in different regions.
  for (std::uint32_t half = pc; half != pc + instruction.length; half += 2) {
    if (!pmp_.allows({.bytes = {half, 2}, .executes = true}, privilege_)) {
      return Trap{Cause::kFetchFault, half, kPmp};
    }
  }
  const std::optional<MemoryAccess> access = access_of(instruction);
  if (!access) {
    return std::nullopt;
  }
  const std::uint32_t address = access->bytes.begin;
  if (has_triggers && triggers_.fires_on(*access, privilege_)) {
    return Trap{Cause::kBreakpoint, address, kTrigger};
  }
  const bool is_misaligned_atomic = is_atomic(instruction.op) && address % 4 != 0;
  if (!is_misaligned_atomic && !pmp_.allows(*access, data_privilege())) {
    return Trap{access->writes ? Cause::kStoreFault : Cause::kLoadFault, address, kPmp};
  }
  return std::nullopt;
}

}  // namespace verbena::riscv
