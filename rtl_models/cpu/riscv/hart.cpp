#include "verbena/rtl_models/cpu/riscv/hart.hpp"

#include <bit>
#include <cstring>

namespace verbena::riscv {
namespace {

using Word = std::uint32_t;

static_assert(std::endian::native == std::endian::little);

}  // namespace

Hart::Hart(const Program& program, Bus& bus)
    : registers_{.pc = program.entry()}, entry_(program.entry()), memory_(program), bus_(bus) {}

void Hart::reset() {
  registers_ = {.pc = entry_};
  csrs_ = {.mcycle_offset = -static_cast<std::uint64_t>(cycle_), .minstret_offset = -instructions_};
  memory_.reset();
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
  if (instruction.op == Op::kLb || instruction.op == Op::kLh) {
    const Word sign = instruction.op == Op::kLb ? 0x80 : 0x8000;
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
