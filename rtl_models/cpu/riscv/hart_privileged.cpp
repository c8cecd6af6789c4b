// The hart's CSRs, traps and interrupts.
#include "verbena/rtl_models/cpu/riscv/hart.hpp"

namespace verbena::riscv {
namespace {

using Word = std::uint32_t;

enum Csr : Word {
  kMstatus = 0x300,
  kMisa = 0x301,
  kMie = 0x304,
  kMtvec = 0x305,
  kMstatush = 0x310,
  kMcountinhibit = 0x320,
  kMscratch = 0x340,
  kMepc = 0x341,
  kMcause = 0x342,
  kMtval = 0x343,
  kMip = 0x344,
  kMcycle = 0xb00,
  kMinstret = 0xb02,
  kCycle = 0xc00,
  kTime = 0xc01,
  kInstret = 0xc02,
  kMvendorid = 0xf11,
  kMconfigptr = 0xf15,
};

constexpr Word kHighHalf = 0x80;  // added to a counter's number

constexpr Word kInterruptsOn = 1U << 3;      // mstatus.MIE
constexpr Word kInterruptsWereOn = 1U << 7;  // mstatus.MPIE
constexpr Word kWasMachineMode = 3U << 11;   // mstatus.MPP
constexpr Word kRv32imc = 1U << 30 | 1U << ('I' - 'A') | 1U << ('M' - 'A') | 1U << ('C' - 'A');
constexpr Word kVectored = 1;

// The identity and the performance monitors: they must exist, and may be zero.
constexpr bool is_always_zero(Word number) {
  const Word group = number & ~31U;
  const bool monitor = number % 32 >= 3 && (group == kMcountinhibit || group == kMcycle ||
                                            group == kMcycle + kHighHalf);
  return monitor || number == kMstatush || number == kMcountinhibit ||
         (number >= kMvendorid && number <= kMconfigptr);
}

constexpr Word half(std::uint64_t counter, Word number) {
  return static_cast<Word>((number & kHighHalf) != 0 ? counter >> 32 : counter);
}

constexpr std::uint64_t with_half(std::uint64_t counter, Word number, std::uint64_t value) {
  return (number & kHighHalf) != 0 ? value << 32 | static_cast<Word>(counter)
                                   : counter >> 32 << 32 | value;
}

}  // namespace

std::optional<Word> Hart::read_csr(Word number) const {
  switch (number) {
    case kMstatus:
      return csrs_.mstatus | kWasMachineMode;
    case kMisa:
      return kRv32imc;
    case kMie:
      return csrs_.mie;
    case kMtvec:
      return csrs_.mtvec;
    case kMscratch:
      return csrs_.mscratch;
    case kMepc:
      return csrs_.mepc;
    case kMcause:
      return csrs_.mcause;
    case kMtval:
      return csrs_.mtval;
    case kMip:
      return pending_;
    default:
      break;
  }
  switch (number & ~kHighHalf) {
    case kMcycle:
    case kCycle:
      return half(cycle_ + csrs_.mcycle_offset, number);
    case kMinstret:
    case kInstret:
      return half(instructions_ + csrs_.minstret_offset, number);
    case kTime:
      return half(cycle_, number);
    default:
      return is_always_zero(number) ? std::optional<Word>(0) : std::nullopt;
  }
}

bool Hart::write_csr(Word number, Word value) {
  switch (number) {
    case kMstatus:
      csrs_.mstatus = value & (kInterruptsOn | kInterruptsWereOn);
      return true;
    case kMie:
      csrs_.mie = value & (bit_of(Cause::kTimerInterrupt) | bit_of(Cause::kExternalInterrupt));
      return true;
    case kMtvec:
      csrs_.mtvec = value & ~2U;
      return true;
    case kMscratch:
      csrs_.mscratch = value;
      return true;
    case kMepc:
      csrs_.mepc = value & ~1U;
      return true;
    case kMcause:
      csrs_.mcause = value;
      return true;
    case kMtval:
      csrs_.mtval = value;
      return true;
    case kMcycle:
    case kMcycle + kHighHalf:
      csrs_.mcycle_offset = with_half(cycle_ + csrs_.mcycle_offset, number, value) - cycle_;
      return true;
    case kMinstret:
    case kMinstret + kHighHalf:
      csrs_.minstret_offset =
          with_half(instructions_ + csrs_.minstret_offset, number, value) - instructions_;
      return true;
    default:  // what is left ignores writes, or by its number forbids them
      return number >> 10 != 3 && read_csr(number);
  }
}

bool Hart::exchange_csr(const Instruction& instruction) {
  using enum Op;
  const Op op = instruction.op;
  const Word number = instruction.immediate;
  const std::optional<Word> old = read_csr(number);
  if (!old) {
    return false;
  }
  const bool is_immediate = op == kCsrrwi || op == kCsrrsi || op == kCsrrci;
  const bool replaces = op == kCsrrw || op == kCsrrwi;
  if (replaces || instruction.rs1 != 0) {
    Word value = is_immediate ? instruction.rs1 : registers_.x[instruction.rs1];
    if (!replaces) {
      value = op == kCsrrs || op == kCsrrsi ? *old | value : *old & ~value;
    }
    if (!write_csr(number, value)) {
      return false;
    }
    // The next instruction reads what was written: this one does not count.
    csrs_.mcycle_offset -= (number & ~kHighHalf) == kMcycle ? 1 : 0;
    csrs_.minstret_offset -= (number & ~kHighHalf) == kMinstret ? 1 : 0;
  }
  registers_.x[instruction.rd] = *old;
  return true;
}

void Hart::set_pending(Cause interrupt, bool pending) {
  pending_ = pending ? pending_ | bit_of(interrupt) : pending_ & ~bit_of(interrupt);
  if (due_interrupt()) {
    pause();
  }
}

std::optional<Cause> Hart::due_interrupt() const {
  if ((csrs_.mstatus & kInterruptsOn) == 0 || !has_wake_up()) {
    return std::nullopt;
  }
  return (csrs_.mie & pending_ & bit_of(Cause::kExternalInterrupt)) != 0 ? Cause::kExternalInterrupt
                                                                         : Cause::kTimerInterrupt;
}

void Hart::enter_handler(Trap trap) {
  csrs_.mepc = registers_.pc;
  csrs_.mcause = static_cast<Word>(trap.cause);
  csrs_.mtval = trap.value;
  csrs_.mstatus = (csrs_.mstatus & kInterruptsOn) != 0 ? kInterruptsWereOn : 0;
  const bool vectored = (csrs_.mtvec & kVectored) != 0 && is_interrupt(trap.cause);
  registers_.pc = (csrs_.mtvec & ~3U) + (vectored ? 4 * (csrs_.mcause & 31) : 0);
  cycle_ += cost::kTrap;
}

// Returns where to go on.
Word Hart::leave_handler() {
  csrs_.mstatus =
      kInterruptsWereOn | ((csrs_.mstatus & kInterruptsWereOn) != 0 ? kInterruptsOn : 0);
  return csrs_.mepc;
}

}  // namespace verbena::riscv
