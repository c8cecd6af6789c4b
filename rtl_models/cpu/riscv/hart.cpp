#include "verbena/rtl_models/cpu/riscv/hart.hpp"

#include <bit>
#include <cstring>

namespace verbena::riscv {
namespace {

using enum Op;
using Word = std::uint32_t;

static_assert(std::endian::native == std::endian::little);

constexpr std::int64_t as_signed(Word value) {
  return static_cast<std::int32_t>(value);
}

constexpr Word high_word(std::int64_t product) {
  return static_cast<Word>(product >> 32);
}

// In 64 bits, the one quotient that overflows comes out as the ISA wants it.
constexpr Word quotient(std::int64_t dividend, std::int64_t divisor) {
  return divisor == 0 ? ~0U : static_cast<Word>(dividend / divisor);
}

constexpr Word remainder(std::int64_t dividend, std::int64_t divisor) {
  return static_cast<Word>(divisor == 0 ? dividend : dividend % divisor);
}

// 0 unless it is a load or a store.
constexpr unsigned bytes_moved(Op op) {
  switch (op) {
    case kLb:
    case kLbu:
    case kSb:
      return 1;
    case kLh:
    case kLhu:
    case kSh:
      return 2;
    case kLw:
    case kSw:
      return 4;
    default:
      return 0;
  }
}

constexpr bool is_store(Op op) {
  return op == kSb || op == kSh || op == kSw;
}

}  // namespace

Hart::Hart(const Program& program, Bus& bus)
    : registers_{.pc = program.entry()}, entry_(program.entry()), memory_(program), bus_(bus) {}

void Hart::reset() {
  registers_ = {.pc = entry_};
  csrs_ = {.mcycle_offset = -static_cast<std::uint64_t>(cycle_), .minstret_offset = -instructions_};
  memory_.reset();
}

Hart::Stop Hart::run(std::int64_t until) {
  until_ = until;
  while (cycle_ < until_) {
    if (const Stop stop = run_plain(); stop != Stop::kPaused) {
      return stop;
    }
  }
  return Stop::kPaused;
}

// The inner loop. It keeps its state in locals, which no store to RAM can alias, and ends with the
// first instruction that needs more than registers and RAM.
// NOLINTNEXTLINE(readability-function-cognitive-complexity): a flat list
Hart::Stop Hart::run_plain() {
  Word* const x = registers_.x.data();
  std::uint8_t* const ram = memory_.bytes();
  const Instruction* const decoded = memory_.decoded();
  const AddressRange code = memory_.code();
  const AddressRange code_bytes = memory_.code_bytes();
  Word pc = registers_.pc;
  std::int64_t left = until_ - cycle_;
  std::uint64_t done = instructions_;
  const auto save = [&] {
    registers_.pc = pc;
    cycle_ = until_ - left;
    instructions_ = done;
  };

  for (; left > 0; --left, ++done) {
    const Instruction* i = &fetched_;
    if (code.holds(pc)) [[likely]] {
      i = &decoded[(pc - code.begin) / 2];
    } else {
      fetched_ = memory_.fetch(pc);
    }
    const Word a = x[i->rs1];
    const Word immediate = i->immediate;
    Word next = pc + i->length;
    const auto b = [&] { return x[i->rs2]; };
    const auto result = [&](Word value, int cycles = 1) {
      x[i->rd] = value;
      left -= cycles - 1;
    };
    const auto branch = [&](bool taken) {
      if (taken) {
        next = immediate;
        left -= cost::kJump - 1;
      }
    };
    bool plain = true;
    const auto load = [&]<class Value>(Value value) {
      const Word offset = a + immediate - kRamBase;
      plain = offset <= kRamBytes - sizeof(value);
      if (plain) [[likely]] {
        std::memcpy(&value, ram + offset, sizeof(value));
        result(static_cast<Word>(value), cost::kLoad);
      }
    };
    const auto store = [&](auto value) {
      const Word offset = a + immediate - kRamBase;
      plain = offset <= kRamBytes - sizeof(value) && !code_bytes.holds(a + immediate);
      if (plain) [[likely]] {
        std::memcpy(ram + offset, &value, sizeof(value));
      }
    };

    // clang-format off
    switch (i->op) {
      case kAddi: result(a + immediate); break;
      case kSlti: result(as_signed(a) < as_signed(immediate)); break;
      case kSltiu: result(a < immediate); break;
      case kXori: result(a ^ immediate); break;
      case kOri: result(a | immediate); break;
      case kAndi: result(a & immediate); break;
      case kSlli: result(a << immediate % 32); break;
      case kSrli: result(a >> immediate % 32); break;
      case kSrai: result(static_cast<Word>(as_signed(a) >> immediate % 32)); break;
      case kAdd: result(a + b()); break;
      case kSub: result(a - b()); break;
      case kSll: result(a << b() % 32); break;
      case kSlt: result(as_signed(a) < as_signed(b())); break;
      case kSltu: result(a < b()); break;
      case kXor: result(a ^ b()); break;
      case kSrl: result(a >> b() % 32); break;
      case kSra: result(static_cast<Word>(as_signed(a) >> b() % 32)); break;
      case kOr: result(a | b()); break;
      case kAnd: result(a & b()); break;
      case kMul: result(a * b(), cost::kMultiply); break;
      case kMulh: result(high_word(as_signed(a) * as_signed(b())), cost::kMultiply); break;
      case kMulhsu: result(high_word(as_signed(a) * b()), cost::kMultiply); break;
      case kMulhu: result(static_cast<Word>(std::uint64_t{a} * b() >> 32), cost::kMultiply); break;
      case kDiv: result(quotient(as_signed(a), as_signed(b())), cost::kDivide); break;
      case kDivu: result(quotient(a, b()), cost::kDivide); break;
      case kRem: result(remainder(as_signed(a), as_signed(b())), cost::kDivide); break;
      case kRemu: result(remainder(a, b()), cost::kDivide); break;
      case kJal: result(next, cost::kJump); next = immediate; break;
      case kJalr: result(next, cost::kJump); next = (a + immediate) & ~1U; break;
      case kBeq: branch(a == b()); break;
      case kBne: branch(a != b()); break;
      case kBlt: branch(as_signed(a) < as_signed(b())); break;
      case kBge: branch(as_signed(a) >= as_signed(b())); break;
      case kBltu: branch(a < b()); break;
      case kBgeu: branch(a >= b()); break;
      case kLb: load(std::int8_t{}); break;
      case kLh: load(std::int16_t{}); break;
      case kLw: load(Word{}); break;
      case kLbu: load(std::uint8_t{}); break;
      case kLhu: load(std::uint16_t{}); break;
      case kSb: store(static_cast<std::uint8_t>(b())); break;
      case kSh: store(static_cast<std::uint16_t>(b())); break;
      case kSw: store(b()); break;
      default: plain = false;
    }
    // clang-format on
    if (!plain) [[unlikely]] {
      save();
      return run_special(*i);
    }
    pc = next;
  }
  save();
  return Stop::kPaused;
}

// By value, because a store may overwrite the instruction itself.
Hart::Stop Hart::run_special(Instruction instruction) {
  Stop stop = Stop::kPaused;
  Word next = registers_.pc + instruction.length;
  if (bytes_moved(instruction.op) != 0) {
    if (!transfer(instruction)) {
      return raise(is_store(instruction.op) ? Cause::kStoreFault : Cause::kLoadFault,
                   registers_.x[instruction.rs1] + instruction.immediate);
    }
  } else {
    switch (instruction.op) {
      case kIllegal:
        return raise(Cause::kIllegalInstruction, instruction.immediate);
      case kFetchFault:
        return raise(Cause::kFetchFault, instruction.immediate);
      case kEcall:
        return raise(Cause::kEnvironmentCall, 0);
      case kEbreak:
        return raise(Cause::kBreakpoint, registers_.pc);
      case kWfi:
        stop = Stop::kWaiting;
        break;
      case kMret:
        next = leave_handler();
        cycle_ += cost::kJump - 1;
        stop = Stop::kReturned;
        break;
      default:
        if (!exchange_csr(instruction)) {
          Word bits = 0;
          std::memcpy(&bits, memory_.bytes() + (registers_.pc - kRamBase), sizeof(bits));
          return raise(Cause::kIllegalInstruction, bits);
        }
        pause();
    }
  }
  registers_.pc = next;
  ++cycle_;
  ++instructions_;
  return stop;
}

// A load or store outside RAM, or a store to code.
bool Hart::transfer(const Instruction& instruction) {
  const Word address = registers_.x[instruction.rs1] + instruction.immediate;
  Word value = is_store(instruction.op) ? registers_.x[instruction.rs2] : 0;
  const std::span data(reinterpret_cast<std::uint8_t*>(&value), bytes_moved(instruction.op));
  if (address >= kRamBase) {
    return is_store(instruction.op) && memory_.write(address, data);
  }
  cycle_ += cost::kBusAccess - 1;
  if (is_store(instruction.op)) {
    return bus_.store(address, data);
  }
  if (!bus_.load(address, data)) {
    return false;
  }
  if (instruction.op == kLb || instruction.op == kLh) {
    const Word sign = instruction.op == kLb ? 0x80 : 0x8000;
    value = (value ^ sign) - sign;
  }
  registers_.x[instruction.rd] = value;
  return true;
}

Hart::Stop Hart::raise(Cause cause, Word value) {
  exception_ = {cause, value};
  return Stop::kException;
}

std::optional<DataAccess> Hart::next_access() const {
  const Instruction next = memory_.fetch(registers_.pc);
  if (bytes_moved(next.op) == 0) {
    return std::nullopt;
  }
  return DataAccess{{registers_.x[next.rs1] + next.immediate, bytes_moved(next.op)},
                    is_store(next.op)};
}

}  // namespace verbena::riscv
