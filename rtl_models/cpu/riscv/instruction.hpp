#pragma once

#include <cstdint>

namespace verbena::riscv {

// A compressed instruction is the one that it abbreviates. LUI and AUIPC are an ADDI to x0. The
// hart relies on the order.
// clang-format off
enum class Op : std::uint8_t {
  kIllegal, kFetchFault,
  kAddi, kSlti, kSltiu, kXori, kOri, kAndi, kSlli, kSrli, kSrai,
  kAdd, kSub, kSll, kSlt, kSltu, kXor, kSrl, kSra, kOr, kAnd,
  kSh1add, kSh2add, kSh3add,
  kAndn, kOrn, kXnor, kClz, kCtz, kCpop, kMax, kMaxu, kMin, kMinu,
  kSextB, kSextH, kZextH, kRol, kRor, kRori, kOrcB, kRev8,
  kBclr, kBclri, kBext, kBexti, kBinv, kBinvi, kBset, kBseti,
  kMul, kMulh, kMulhsu, kMulhu, kDiv, kDivu, kRem, kRemu,
  kJal, kJalr, kBeq, kBne, kBlt, kBge, kBltu, kBgeu,
  kLb, kLh, kLw, kLbu, kLhu, kSb, kSh, kSw,
  kLr, kSc, kAmoswap, kAmoadd, kAmoxor, kAmoand, kAmoor, kAmomin, kAmomax, kAmominu, kAmomaxu,
  kCsrrw, kCsrrs, kCsrrc, kCsrrwi, kCsrrsi, kCsrrci,
  kEcall, kEbreak, kMret, kWfi,
  kEnd,  // no instruction: decoded code ends here
};
// clang-format on

// Results for x0 go here, so that no instruction has to test for it.
inline constexpr std::uint8_t kDiscard = 32;

inline constexpr std::uint8_t kReturnAddress = 1;
inline constexpr std::uint8_t kStackPointer = 2;

struct Instruction {
  Op op = Op::kIllegal;
  std::uint8_t rd = kDiscard;
  std::uint8_t rs1 = 0;
  std::uint8_t rs2 = 0;
  // Also the address that a branch or JAL goes to, a CSR's number, or an illegal instruction's
  // bits.
  std::uint32_t immediate = 0;
  std::uint32_t length = 4;
};

// The same in eight bytes, which keeps more code in the host's cache.
struct Packed {
  static constexpr Op op_of(unsigned form) { return static_cast<Op>(form / 2); }
  static constexpr std::uint32_t length_of(unsigned form) { return form % 2 == 0 ? 2 : 4; }

  constexpr explicit Packed(const Instruction& i)
      : form(static_cast<std::uint8_t>(2 * static_cast<unsigned>(i.op) + i.length / 4)),
        rd(i.rd),
        rs1(i.rs1),
        rs2(i.rs2),
        immediate(i.immediate) {}
  constexpr Instruction unpack() const {
    return {op_of(form), rd, rs1, rs2, immediate, length_of(form)};
  }

  std::uint8_t form;  // the operation and the length
  std::uint8_t rd;
  std::uint8_t rs1;
  std::uint8_t rs2;
  std::uint32_t immediate;
};

inline constexpr Packed kEndMark({.op = Op::kEnd});
// As many as the halfwords of the longest instruction.
inline constexpr unsigned kEndMarks = 2;

// 0 unless it is a plain load or store.
constexpr unsigned bytes_moved(Op op) {
  switch (op) {
    case Op::kLb:
    case Op::kLbu:
    case Op::kSb:
      return 1;
    case Op::kLh:
    case Op::kLhu:
    case Op::kSh:
      return 2;
    case Op::kLw:
    case Op::kSw:
      return 4;
    default:
      return 0;
  }
}

constexpr bool is_store(Op op) {
  return op == Op::kSb || op == Op::kSh || op == Op::kSw;
}

constexpr bool is_atomic(Op op) {
  return op >= Op::kLr && op <= Op::kAmomaxu;
}

constexpr bool is_compressed(std::uint32_t bits) {
  return (bits & 3) != 3;
}

Instruction decode(std::uint32_t bits, std::uint32_t address);

}  // namespace verbena::riscv
