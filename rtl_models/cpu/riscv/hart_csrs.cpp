// The hart's control and status registers.
#include <string_view>

#include "verbena/rtl_models/cpu/riscv/csr.hpp"
#include "verbena/rtl_models/cpu/riscv/hart.hpp"

namespace verbena::riscv {
namespace {

using Word = std::uint32_t;

constexpr Word misa_of(std::string_view extensions) {
  Word misa = 1U << 30;  // RV32
  for (const char letter : extensions) {
    misa |= 1U << (letter - 'A');
  }
  return misa;
}

// A counter's place in mcounteren and mcountinhibit.
constexpr Word counter_bit(Word number) {
  return 1U << number % 32;
}

// The identity, the environment and the performance monitors: they must exist, and may be zero.
constexpr bool is_always_zero(Word number) {
  using namespace csr;
  const Word group = number & ~31U;
  const Word counters = group & ~kHighHalf;
  const bool monitor =
      number % 32 >= 3 && (group == kMcountinhibit || counters == kMcycle || counters == kCycle);
  return monitor || number == kMstatush || number == kMenvcfg || number == kMenvcfgh ||
         number == kTdata3 || (number >= kMvendorid && number <= kMconfigptr);
}

constexpr Word half(std::uint64_t counter, Word number) {
  return static_cast<Word>((number & csr::kHighHalf) != 0 ? counter >> 32 : counter);
}

constexpr std::uint64_t with_half(std::uint64_t counter, Word number, std::uint64_t value) {
  return (number & csr::kHighHalf) != 0 ? value << 32 | static_cast<Word>(counter)
                                        : counter >> 32 << 32 | value;
}

}  // namespace

// What mcycle or minstret adds to its offset.
std::uint64_t Hart::counted(Word counter) const {
  if ((csrs_.mcountinhibit & counter_bit(counter)) != 0) {
    return 0;
  }
  return counter_bit(counter) == counter_bit(csr::kMcycle) ? cycle_ : instructions_;
}

std::uint64_t& Hart::offset_of(Word counter) {
  return counter_bit(counter) == counter_bit(csr::kMcycle) ? csrs_.mcycle_offset
                                                           : csrs_.minstret_offset;
}

void Hart::inhibit_counters(Word inhibited) {
  using namespace csr;
  const std::uint64_t cycles = csrs_.mcycle_offset + counted(kMcycle);
  const std::uint64_t retired = csrs_.minstret_offset + counted(kMinstret);
  csrs_.mcountinhibit = inhibited & (counter_bit(kMcycle) | counter_bit(kMinstret));
  csrs_.mcycle_offset = cycles - counted(kMcycle);
  csrs_.minstret_offset = retired - counted(kMinstret);
}

std::optional<Word> Hart::read_csr(Word number) const {
  using namespace csr;
  switch (number) {
    case kMstatus:
      return csrs_.mstatus;
    case kMisa:
      return misa_of("IMACU");
    case kMie:
      return csrs_.mie;
    case kMtvec:
      return csrs_.mtvec;
    case kMcounteren:
      return csrs_.mcounteren;
    case kMcountinhibit:
      return csrs_.mcountinhibit;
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
      return half(csrs_.mcycle_offset + counted(number), number);
    case kMinstret:
    case kInstret:
      return half(csrs_.minstret_offset + counted(number), number);
    case kTime:
      return half(bus_.mtime(), number);
    default:
      return is_always_zero(number) ? 0 : read_protection_csr(number);
  }
}

std::optional<Word> Hart::read_protection_csr(Word number) const {
  using namespace csr;
  if (number - kPmpcfg0 < Pmp::kEntries / 4) {
    return pmp_.read_config(number - kPmpcfg0);
  }
  if (number - kPmpaddr0 < Pmp::kEntries) {
    return pmp_.read_address(number - kPmpaddr0);
  }
  switch (number) {
    case kTselect:
      return triggers_.selected();
    case kTdata1:
      return triggers_.control();
    case kTdata2:
      return triggers_.address();
    case kTinfo:
      return Triggers::kInfo;
    default:
      return std::nullopt;
  }
}

bool Hart::write_csr(Word number, Word value) {
  using namespace csr;
  switch (number) {
    case kMstatus: {
      // MPP keeps its value if it is given a mode that the hart lacks.
      const Word mode = value & mstatus::kMpp;
      csrs_.mstatus = (value & (mstatus::kMie | mstatus::kMpie | mstatus::kMprv | mstatus::kTw)) |
                      (mode == 0 || mode == mstatus::kMpp ? mode : csrs_.mstatus & mstatus::kMpp);
      is_checked_ = needs_checks();
      return true;
    }
    case kMie:
      csrs_.mie = value & (bit_of(Cause::kSoftwareInterrupt) | bit_of(Cause::kTimerInterrupt) |
                           bit_of(Cause::kExternalInterrupt));
      return true;
    case kMtvec:
      csrs_.mtvec = value & ~2U;
      return true;
    case kMcounteren:
      csrs_.mcounteren = value & (counter_bit(kCycle) | counter_bit(kTime) | counter_bit(kInstret));
      return true;
    case kMcountinhibit:
      inhibit_counters(value);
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
    case kMinstret:
    case kMinstret + kHighHalf:
      offset_of(number) =
          with_half(offset_of(number) + counted(number), number, value) - counted(number);
      return true;
    default:  // what is left ignores writes, or by its number forbids them
      return write_protection_csr(number, value) || (number >> 10 != 3 && read_csr(number));
  }
}

bool Hart::write_protection_csr(Word number, Word value) {
  using namespace csr;
  if (number - kPmpcfg0 < Pmp::kEntries / 4) {
    pmp_.write_config(number - kPmpcfg0, value);
  } else if (number - kPmpaddr0 < Pmp::kEntries) {
    pmp_.write_address(number - kPmpaddr0, value);
  } else if (number == kTselect) {
    triggers_.select(value);
  } else if (number == kTdata1) {
    triggers_.set_control(value);
  } else if (number == kTdata2) {
    triggers_.set_address(value);
  } else {
    return false;
  }
  is_checked_ = needs_checks();
  return true;
}

// User mode has only the counters that mcounteren gives it.
bool Hart::may_access_csr(Word number) const {
  return privilege_ == Privilege::kMachine || ((number & ~(csr::kHighHalf | 31)) == csr::kCycle &&
                                               (csrs_.mcounteren & counter_bit(number)) != 0);
}

bool Hart::exchange_csr(const Instruction& instruction) {
  using enum Op;
  const Op op = instruction.op;
  const Word number = instruction.immediate;
  const std::optional<Word> old = read_csr(number);
  if (!old || !may_access_csr(number)) {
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
    // The next instruction reads what was written to a counter: this one does not count.
    const Word counter = number & ~csr::kHighHalf;
    if ((counter == csr::kMcycle || counter == csr::kMinstret) &&
        (csrs_.mcountinhibit & counter_bit(counter)) == 0) {
      --offset_of(counter);
    }
  }
  registers_.x[instruction.rd] = *old;
  return true;
}

}  // namespace verbena::riscv
