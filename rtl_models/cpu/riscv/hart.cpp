#include "verbena/rtl_models/cpu/riscv/hart.hpp"

#include <bit>
#include <cstring>
#include <utility>

namespace verbena::riscv {
namespace {

using Word = std::uint32_t;

static_assert(std::endian::native == std::endian::little);

constexpr Word combine(Op op, Word old, Word operand) {
  const bool is_less = static_cast<std::int32_t>(old) < static_cast<std::int32_t>(operand);
  switch (op) {
    case Op::kAmoadd:
      return old + operand;
    case Op::kAmoxor:
      return old ^ operand;
    case Op::kAmoand:
      return old & operand;
    case Op::kAmoor:
      return old | operand;
    case Op::kAmomin:
      return is_less ? old : operand;
    case Op::kAmomax:
      return is_less ? operand : old;
    case Op::kAmominu:
      return std::min(old, operand);
    case Op::kAmomaxu:
      return std::max(old, operand);
    default:
      return operand;
  }
}

}  // namespace

Hart::Hart(const Program& program, Bus& bus)
    : registers_{.pc = program.entry()}, entry_(program.entry()), memory_(program), bus_(bus) {}

void Hart::reset() {
  registers_ = {.pc = entry_};
  csrs_ = {.mcycle_offset = -static_cast<std::uint64_t>(cycle_), .minstret_offset = -instructions_};
  memory_.reset();
  privilege_ = Privilege::kMachine;
  is_checked_ = false;
  reservation_.reset();
  pmp_ = {};
  triggers_ = {};
}

// By value, because a store may overwrite the instruction itself.
Hart::Stop Hart::run_special(Instruction instruction) {
  using enum Op;
  Stop stop = Stop::kPaused;
  Word next = registers_.pc + instruction.length;
  if (bytes_moved(instruction.op) != 0) {
    if (!transfer(instruction)) {
      return raise(is_store(instruction.op) ? Cause::kStoreFault : Cause::kLoadFault,
                   registers_.x[instruction.rs1] + instruction.immediate);
    }
  } else if (is_atomic(instruction.op)) {
    if (const std::optional<Trap> trap = run_atomic(instruction)) {
      return raise(*trap);
    }
  } else {
    switch (instruction.op) {
      case kIllegal:
        return raise(Cause::kIllegalInstruction, instruction.immediate);
      case kFetchFault:
        return raise(Cause::kFetchFault, instruction.immediate);
      case kEcall:
        return raise(privilege_ == Privilege::kUser ? Cause::kUserCall : Cause::kMachineCall, 0);
      case kEbreak:
        return raise(Cause::kBreakpoint, registers_.pc);
      case kWfi:
        if (!may_wait()) {
          return raise_illegal();
        }
        stop = Stop::kWaiting;
        break;
      case kMret:
        if (privilege_ == Privilege::kUser) {
          return raise_illegal();
        }
        next = leave_handler();
        cycle_ += cost::kJump - 1;
        stop = Stop::kReturned;
        break;
      default:
        if (!exchange_csr(instruction)) {
          return raise_illegal();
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
  if (instruction.op == Op::kLb || instruction.op == Op::kLh) {
    const Word sign = instruction.op == Op::kLb ? 0x80 : 0x8000;
    value = (value ^ sign) - sign;
  }
  registers_.x[instruction.rd] = value;
  return true;
}

// Only RAM takes atomics, and only at a multiple of 4.
std::optional<Trap> Hart::run_atomic(const Instruction& instruction) {
  const Op op = instruction.op;
  const Word address = registers_.x[instruction.rs1];
  if (address % sizeof(Word) != 0) {
    return Trap{op == Op::kLr ? Cause::kMisalignedLoad : Cause::kMisalignedStore, address};
  }
  std::array<std::uint8_t, sizeof(Word)> bytes{};
  if (!memory_.read(address, bytes)) {
    return Trap{op == Op::kLr ? Cause::kLoadFault : Cause::kStoreFault, address,
                Trap::Origin::kAtomic};
  }
  Word result = std::bit_cast<Word>(bytes);
  bytes = std::bit_cast<decltype(bytes)>(combine(op, result, registers_.x[instruction.rs2]));
  bool stores = op != Op::kLr;
  if (op == Op::kLr) {
    reservation_ = address;
  } else if (op == Op::kSc) {
    stores = std::exchange(reservation_, std::nullopt) == address;
    result = stores ? 0 : 1;
  }
  if (stores) {
    memory_.write(address, bytes);
  }
  registers_.x[instruction.rd] = result;
  cycle_ += cost::kAtomic - 1;
  return std::nullopt;
}

Hart::Stop Hart::raise(Trap trap) {
  exception_ = trap;
  return Stop::kException;
}

// For an instruction of four bytes that exists, but is not allowed now.
Hart::Stop Hart::raise_illegal() {
  Word bits = 0;
  std::memcpy(&bits, memory_.bytes() + (registers_.pc - kRamBase), sizeof(bits));
  return raise(Cause::kIllegalInstruction, bits);
}

std::optional<MemoryAccess> Hart::access_of(const Instruction& instruction) const {
  const Op op = instruction.op;
  const Word address = registers_.x[instruction.rs1] + instruction.immediate;
  if (is_atomic(op)) {
    return MemoryAccess{{address, sizeof(Word)}, op != Op::kSc, op != Op::kLr};
  }
  if (bytes_moved(op) == 0) {
    return std::nullopt;
  }
  return MemoryAccess{{address, bytes_moved(op)}, !is_store(op), is_store(op)};
}

}  // namespace verbena::riscv
