#include "verbena/rtl_models/cpu/riscv/instruction.hpp"

#include <array>

namespace verbena::riscv {
namespace {

using enum Op;

struct Bits {
  constexpr std::uint32_t operator()(unsigned high, unsigned low) const {
    return word >> low & ((2U << (high - low)) - 1);
  }
  constexpr std::uint32_t operator()(unsigned bit) const { return word >> bit & 1; }
  // All ones from bit `to` up, if `bit` is set.
  constexpr std::uint32_t sign(unsigned bit, unsigned to) const { return -(*this)(bit) << to; }

  std::uint32_t word;
};

Instruction make(Op op, std::uint32_t rd, std::uint32_t rs1, std::uint32_t rs2,
                 std::uint32_t immediate = 0) {
  return {op, rd == 0 ? kDiscard : static_cast<std::uint8_t>(rd), static_cast<std::uint8_t>(rs1),
          static_cast<std::uint8_t>(rs2), immediate};
}

// The shift amount's field selects among the operations that take one operand.
Op shift_left_group(Bits b) {
  constexpr std::array kUnary{kClz, kCtz, kCpop, kIllegal, kSextB, kSextH};
  switch (b(31, 25)) {
    case 0x00:
      return kSlli;
    case 0x14:
      return kBseti;
    case 0x24:
      return kBclri;
    case 0x30:
      return b(24, 20) < kUnary.size() ? kUnary[b(24, 20)] : kIllegal;
    case 0x34:
      return kBinvi;
    default:
      return kIllegal;
  }
}

Op shift_right_group(Bits b) {
  switch (b(31, 25)) {
    case 0x00:
      return kSrli;
    case 0x14:
      return b(24, 20) == 0x07 ? kOrcB : kIllegal;
    case 0x20:
      return kSrai;
    case 0x24:
      return kBexti;
    case 0x30:
      return kRori;
    case 0x34:
      return b(24, 20) == 0x18 ? kRev8 : kIllegal;
    default:
      return kIllegal;
  }
}

Op with_immediate(Bits b) {
  const Op op = std::array{kAddi, kSlli, kSlti, kSltiu, kXori, kSrli, kOri, kAndi}[b(14, 12)];
  if (op == kSlli) {
    return shift_left_group(b);
  }
  return op == kSrli ? shift_right_group(b) : op;
}

Op with_registers(Bits b) {
  constexpr Op kNo = kIllegal;
  const std::uint32_t funct3 = b(14, 12);
  switch (b(31, 25)) {
    case 0x00:
      return std::array{kAdd, kSll, kSlt, kSltu, kXor, kSrl, kOr, kAnd}[funct3];
    case 0x01:
      return std::array{kMul, kMulh, kMulhsu, kMulhu, kDiv, kDivu, kRem, kRemu}[funct3];
    case 0x04:
      return funct3 == 4 && b(24, 20) == 0 ? kZextH : kNo;
    case 0x05:
      return std::array{kNo, kNo, kNo, kNo, kMin, kMinu, kMax, kMaxu}[funct3];
    case 0x10:
      return std::array{kNo, kNo, kSh1add, kNo, kSh2add, kNo, kSh3add, kNo}[funct3];
    case 0x14:
      return funct3 == 1 ? kBset : kNo;
    case 0x20:
      return std::array{kSub, kNo, kNo, kNo, kXnor, kSra, kOrn, kAndn}[funct3];
    case 0x24:
      return std::array{kNo, kBclr, kNo, kNo, kNo, kBext, kNo, kNo}[funct3];
    case 0x30:
      return std::array{kNo, kRol, kNo, kNo, kNo, kRor, kNo, kNo}[funct3];
    case 0x34:
      return funct3 == 1 ? kBinv : kNo;
    default:
      return kNo;
  }
}

// There is one hart, and its accesses are in order, so the aq and rl bits change nothing.
Op of_atomic(Bits b) {
  if (b(14, 12) != 2) {
    return kIllegal;
  }
  if (b(28, 27) == 0) {
    return std::array{
        kAmoadd, kAmoxor, kAmoor, kAmoand, kAmomin, kAmomax, kAmominu, kAmomaxu}[b(31, 29)];
  }
  const Op reserve = b(24, 20) == 0 ? kLr : kIllegal;
  return b(31, 29) == 0 ? std::array{kAmoswap, reserve, kSc}[b(28, 27) - 1] : kIllegal;
}

Op of_system(Bits b) {
  switch (b.word) {
    case 0x0000'0073:
      return kEcall;
    case 0x0010'0073:
      return kEbreak;
    case 0x3020'0073:
      return kMret;
    case 0x1050'0073:
      return kWfi;
    default:
      return std::array{
          kIllegal, kCsrrw, kCsrrs, kCsrrc, kIllegal, kCsrrwi, kCsrrsi, kCsrrci}[b(14, 12)];
  }
}

Instruction decode_full(Bits b, std::uint32_t address) {
  constexpr std::array kBranches{kBeq, kBne, kIllegal, kIllegal, kBlt, kBge, kBltu, kBgeu};
  constexpr std::array kLoads{kLb, kLh, kLw, kIllegal, kLbu, kLhu, kIllegal, kIllegal};
  constexpr std::array kStores{kSb, kSh, kSw, kIllegal, kIllegal, kIllegal, kIllegal, kIllegal};
  const std::uint32_t rd = b(11, 7);
  const std::uint32_t rs1 = b(19, 15);
  const std::uint32_t rs2 = b(24, 20);
  const std::uint32_t funct3 = b(14, 12);
  const std::uint32_t immediate = b.sign(31, 11) | b(30, 20);
  switch (b(6, 0)) {
    case 0x03:
      return make(kLoads[funct3], rd, rs1, 0, immediate);
    case 0x0f:  // FENCE and FENCE.I: accesses are in order, and fetches see every store
      return make(funct3 <= 1 ? kAddi : kIllegal, 0, 0, 0);
    case 0x13:
      return make(with_immediate(b), rd, rs1, 0, immediate);
    case 0x17:
      return make(kAddi, rd, 0, 0, address + (b(31, 12) << 12));
    case 0x23:
      return make(kStores[funct3], 0, rs1, rs2, (immediate & ~31U) | rd);
    case 0x2f:
      return make(of_atomic(b), rd, rs1, rs2);
    case 0x33:
      return make(with_registers(b), rd, rs1, rs2);
    case 0x37:
      return make(kAddi, rd, 0, 0, b(31, 12) << 12);
    case 0x63:
      return make(kBranches[funct3], 0, rs1, rs2,
                  address + (b.sign(31, 12) | b(7) << 11 | b(30, 25) << 5 | b(11, 8) << 1));
    case 0x67:
      return make(funct3 == 0 ? kJalr : kIllegal, rd, rs1, 0, immediate);
    case 0x6f:
      return make(kJal, rd, 0, 0,
                  address + (b.sign(31, 20) | b(19, 12) << 12 | b(20) << 11 | b(30, 21) << 1));
    case 0x73:
      return make(of_system(b), rd, rs1, 0, b(31, 20));
    default:
      return {};
  }
}

Instruction decode_quadrant0(Bits b) {
  const std::uint32_t low = 8 + b(4, 2);
  const std::uint32_t high = 8 + b(9, 7);
  const std::uint32_t offset = b(5) << 6 | b(12, 10) << 3 | b(6) << 2;
  switch (b(15, 13)) {
    case 0:
      return make(b(12, 5) != 0 ? kAddi : kIllegal, low, kStackPointer, 0,
                  b(10, 7) << 6 | b(12, 11) << 4 | b(5) << 3 | b(6) << 2);
    case 2:
      return make(kLw, low, high, 0, offset);
    case 6:
      return make(kSw, 0, high, low, offset);
    default:
      return {};
  }
}

Instruction decode_quadrant1(Bits b, std::uint32_t address) {
  const std::uint32_t rd = b(11, 7);
  const std::uint32_t high = 8 + b(9, 7);
  const std::uint32_t immediate = b.sign(12, 5) | b(6, 2);
  switch (b(15, 13)) {
    case 0:
      return make(kAddi, rd, rd, 0, immediate);
    case 1:
    case 5:
      return make(kJal, b(15) == 0 ? kReturnAddress : 0, 0, 0,
                  address + (b.sign(12, 11) | b(8) << 10 | b(10, 9) << 8 | b(6) << 7 | b(7) << 6 |
                             b(2) << 5 | b(11) << 4 | b(5, 3) << 1));
    case 2:
      return make(kAddi, rd, 0, 0, immediate);
    case 3:
      if (immediate == 0) {
        return {};
      }
      return rd == kStackPointer
                 ? make(kAddi, rd, rd, 0,
                        b.sign(12, 9) | b(4, 3) << 7 | b(5) << 6 | b(2) << 5 | b(6) << 4)
                 : make(kAddi, rd, 0, 0, immediate << 12);
    case 4:
      if (b(11, 10) == 2) {
        return make(kAndi, high, high, 0, immediate);
      }
      if (b(12) != 0) {
        return {};
      }
      return b(11, 10) == 3
                 ? make(std::array{kSub, kXor, kOr, kAnd}[b(6, 5)], high, high, 8 + b(4, 2))
                 : make(b(10) == 0 ? kSrli : kSrai, high, high, 0, immediate);
    default:
      return make(
          b(13) == 0 ? kBeq : kBne, 0, high, 0,
          address + (b.sign(12, 8) | b(6, 5) << 6 | b(2) << 5 | b(11, 10) << 3 | b(4, 3) << 1));
  }
}

Instruction decode_quadrant2(Bits b) {
  const std::uint32_t rd = b(11, 7);
  const std::uint32_t rs2 = b(6, 2);
  switch (b(15, 13)) {
    case 0:
      return make(b(12) == 0 ? kSlli : kIllegal, rd, rd, 0, rs2);
    case 2:
      return make(rd != 0 ? kLw : kIllegal, rd, kStackPointer, 0,
                  b(3, 2) << 6 | b(12) << 5 | b(6, 4) << 2);
    case 4:
      if (rs2 != 0) {
        return make(kAdd, rd, b(12) != 0 ? rd : 0, rs2);
      }
      if (rd != 0) {
        return make(kJalr, b(12) != 0 ? kReturnAddress : 0, rd, 0);
      }
      return {b(12) != 0 ? kEbreak : kIllegal};
    case 6:
      return make(kSw, 0, kStackPointer, rs2, b(8, 7) << 6 | b(12, 9) << 2);
    default:
      return {};
  }
}

Instruction decode_any(Bits b, std::uint32_t address) {
  switch (b(1, 0)) {
    case 0:
      return decode_quadrant0(b);
    case 1:
      return decode_quadrant1(b, address);
    case 2:
      return decode_quadrant2(b);
    default:
      return decode_full(b, address);
  }
}

}  // namespace

Instruction decode(std::uint32_t bits, std::uint32_t address) {
  Instruction instruction = decode_any({bits}, address);
  instruction.length = is_compressed(bits) ? 2 : 4;
  if (instruction.op == kIllegal) {
    instruction.immediate = is_compressed(bits) ? bits & 0xffff : bits;
  }
  return instruction;
}

}  // namespace verbena::riscv
