// The hart's inner loop, as threaded code. There is a function for each operation and length, which
// ends in a call of the next instruction's. The compiler makes jumps of those calls, so all state
// stays in the host's registers, and no instruction's address waits for a load.
#include <bit>
#include <cstring>
#include <tuple>
#include <utility>

#include "verbena/rtl_models/cpu/riscv/hart.hpp"

namespace verbena::riscv {
namespace {

using Word = std::uint32_t;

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

// Each byte that is not 0 becomes 0xFF.
constexpr Word or_combine(Word value) {
  const Word top_bits = (((value & 0x7F7F'7F7F) + 0x7F7F'7F7F) | value) & 0x8080'8080;
  return (top_bits >> 7) * 0xFF;
}

// Of an operation that only computes.
[[gnu::always_inline]] constexpr Word compute(Op op, Word a, Word b, Word immediate) {
  using enum Op;
  // clang-format off
  switch (op) {
    case kAddi: return a + immediate;
    case kSlti: return as_signed(a) < as_signed(immediate);
    case kSltiu: return a < immediate;
    case kXori: return a ^ immediate;
    case kOri: return a | immediate;
    case kAndi: return a & immediate;
    case kSlli: return a << immediate % 32;
    case kSrli: return a >> immediate % 32;
    case kSrai: return static_cast<Word>(as_signed(a) >> immediate % 32);
    case kAdd: return a + b;
    case kSub: return a - b;
    case kSll: return a << b % 32;
    case kSlt: return as_signed(a) < as_signed(b);
    case kSltu: return a < b;
    case kXor: return a ^ b;
    case kSrl: return a >> b % 32;
    case kSra: return static_cast<Word>(as_signed(a) >> b % 32);
    case kOr: return a | b;
    case kAnd: return a & b;
    case kSh1add: return (a << 1) + b;
    case kSh2add: return (a << 2) + b;
    case kSh3add: return (a << 3) + b;
    case kAndn: return a & ~b;
    case kOrn: return a | ~b;
    case kXnor: return ~(a ^ b);
    case kClz: return std::countl_zero(a);
    case kCtz: return std::countr_zero(a);
    case kCpop: return std::popcount(a);
    case kMax: return as_signed(a) < as_signed(b) ? b : a;
    case kMaxu: return a < b ? b : a;
    case kMin: return as_signed(a) < as_signed(b) ? a : b;
    case kMinu: return a < b ? a : b;
    case kSextB: return ((a & 0xFF) ^ 0x80) - 0x80;
    case kSextH: return ((a & 0xFFFF) ^ 0x8000) - 0x8000;
    case kZextH: return a & 0xFFFF;
    case kRol: return std::rotl(a, static_cast<int>(b % 32));
    case kRor: return std::rotr(a, static_cast<int>(b % 32));
    case kRori: return std::rotr(a, static_cast<int>(immediate % 32));
    case kOrcB: return or_combine(a);
    case kRev8: return __builtin_bswap32(a);
    case kBclr: return a & ~(1U << b % 32);
    case kBclri: return a & ~(1U << immediate % 32);
    case kBext: return a >> b % 32 & 1;
    case kBexti: return a >> immediate % 32 & 1;
    case kBinv: return a ^ 1U << b % 32;
    case kBinvi: return a ^ 1U << immediate % 32;
    case kBset: return a | 1U << b % 32;
    case kBseti: return a | 1U << immediate % 32;
    case kMul: return a * b;
    case kMulh: return high_word(as_signed(a) * as_signed(b));
    case kMulhsu: return high_word(as_signed(a) * b);
    case kMulhu: return static_cast<Word>(std::uint64_t{a} * b >> 32);
    case kDiv: return quotient(as_signed(a), as_signed(b));
    case kDivu: return quotient(a, b);
    case kRem: return remainder(as_signed(a), as_signed(b));
    default: return remainder(a, b);
  }
  // clang-format on
}

[[gnu::always_inline]] constexpr bool branches(Op op, Word a, Word b) {
  using enum Op;
  // clang-format off
  switch (op) {
    case kBeq: return a == b;
    case kBne: return a != b;
    case kBlt: return as_signed(a) < as_signed(b);
    case kBge: return as_signed(a) >= as_signed(b);
    case kBltu: return a < b;
    default: return a >= b;
  }
  // clang-format on
}

constexpr int cycles_to_compute(Op op) {
  if (op >= Op::kDiv) {
    return cost::kDivide;
  }
  return op >= Op::kMul ? cost::kMultiply : 1;
}

}  // namespace

// `i` is the instruction at `pc`, `left` the cycles up to until_, and `done` the instructions so
// far.
struct Hart::Threaded {
  using Step = Stop (*)(Hart& hart, const Packed* i, Word pc, std::int64_t left,
                        std::uint64_t done);
  static constexpr std::size_t kOps = static_cast<std::size_t>(Op::kEnd) + 1;
  static const std::array<Step, 2 * kOps> kSteps;

  static Stop leave(Hart& hart, Word pc, std::int64_t left, std::uint64_t done) {
    hart.registers_.pc = pc;
    hart.cycle_ = hart.until_ - left;
    hart.instructions_ = done;
    return Stop::kPaused;
  }

  [[gnu::always_inline]] static Stop start(Hart& hart, const Packed* i, Word pc, std::int64_t left,
                                           std::uint64_t done) {
    if (left <= 0) [[unlikely]] {
      return leave(hart, pc, left, done);
    }
    return kSteps[i->form](hart, i, pc, left, done);
  }

  [[gnu::always_inline]] static Stop jump(Hart& hart, Word pc, std::int64_t left,
                                          std::uint64_t done) {
    if (!hart.memory_.code().holds(pc)) [[unlikely]] {
      return leave(hart, pc, left, done);
    }
    return start(hart, hart.memory_.decoded(pc), pc, left, done);
  }

  // Needs more than registers and RAM.
  [[gnu::noinline]] static Stop special(Hart& hart, const Packed* i, Word pc, std::int64_t left,
                                        std::uint64_t done) {
    leave(hart, pc, left, done);
    return hart.run_special(i->unpack());
  }

  // Most of what firmware does with its chip, so it stays in the loop.
  template <Op kOp, Word kLength>
  [[gnu::noinline]] static Stop word_on_bus(Hart& hart, const Packed* i, Word pc, std::int64_t left,
                                            std::uint64_t done) {
    auto& x = hart.registers_.x;
    const Word address = x[i->rs1] + i->immediate;
    leave(hart, pc, left - (cost::kBusAccess - 1), done);
    hart.bus_word_ = is_store(kOp) ? x[i->rs2] : 0;
    const std::span data(reinterpret_cast<std::uint8_t*>(&hart.bus_word_), sizeof(Word));
    if (!(is_store(kOp) ? hart.bus_.store(address, data) : hart.bus_.load(address, data))) {
      return hart.raise(is_store(kOp) ? Cause::kStoreFault : Cause::kLoadFault, address);
    }
    if constexpr (!is_store(kOp)) {
      x[i->rd] = hart.bus_word_;
    }
    return jump(hart, pc + kLength, hart.until_ - hart.cycle_ - 1, done + 1);
  }

  template <Op kOp>
  [[gnu::always_inline]] static bool move_in_burst(Hart& hart, const Packed* i, Word address) {
    Burst& burst = hart.burst_;
    if (address != burst.next || burst.words_left == 0 || burst.write != is_store(kOp)) {
      return false;
    }
    burst.next += sizeof(Word);
    --burst.words_left;
    std::uint8_t* const data = std::exchange(burst.data, burst.data + sizeof(Word));
    if constexpr (is_store(kOp)) {
      std::memcpy(data, &hart.registers_.x[i->rs2], sizeof(Word));
    } else {
      std::memcpy(&hart.registers_.x[i->rd], data, sizeof(Word));
    }
    return true;
  }

  template <Op kOp>
  [[gnu::always_inline]] static bool move_in_ram(Hart& hart, const Packed* i, Word address) {
    using enum Op;
    using Unsigned =
        std::tuple_element_t<bytes_moved(kOp) / 2, std::tuple<std::uint8_t, std::uint16_t, Word>>;
    std::conditional_t<kOp == kLb || kOp == kLh, std::make_signed_t<Unsigned>, Unsigned> value = 0;
    const Word offset = address - kRamBase;
    if (std::uint64_t{offset} + sizeof(value) > hart.memory_.size() ||
        (is_store(kOp) && hart.memory_.code_bytes().holds(address))) [[unlikely]] {
      return false;
    }
    if constexpr (is_store(kOp)) {
      value = static_cast<Unsigned>(hart.registers_.x[i->rs2]);
      std::memcpy(hart.memory_.bytes() + offset, &value, sizeof(value));
    } else {
      std::memcpy(&value, hart.memory_.bytes() + offset, sizeof(value));
      hart.registers_.x[i->rd] = static_cast<Word>(std::int64_t{value});
    }
    return true;
  }

  template <Op kOp, Word kLength>
  // NOLINTNEXTLINE(readability-function-cognitive-complexity): each instance keeps one branch
  static Stop step(Hart& hart, const Packed* i, Word pc, std::int64_t left, std::uint64_t done) {
    using enum Op;
    auto& x = hart.registers_.x;
    const Word a = x[i->rs1];
    if constexpr (kOp >= kAddi && kOp <= kRemu) {
      x[i->rd] = compute(kOp, a, x[i->rs2], i->immediate);
      left -= cycles_to_compute(kOp);
    } else if constexpr (kOp == kJal || kOp == kJalr) {
      x[i->rd] = pc + kLength;
      const Word target = kOp == kJal ? i->immediate : (a + i->immediate) & ~1U;
      return jump(hart, target, left - cost::kJump, done + 1);
    } else if constexpr (kOp >= kBeq && kOp <= kBgeu) {
      if (branches(kOp, a, x[i->rs2])) {
        return jump(hart, i->immediate, left - cost::kJump, done + 1);
      }
      --left;
    } else if constexpr (bytes_moved(kOp) != 0) {
      const Word address = a + i->immediate;
      if (!move_in_ram<kOp>(hart, i, address)) {
        if constexpr (bytes_moved(kOp) == sizeof(Word)) {
          if (move_in_burst<kOp>(hart, i, address)) {
            return start(hart, i + kLength / 2, pc + kLength, left - cost::kBusAccess, done + 1);
          }
          if (address < kRamBase) {
            return word_on_bus<kOp, kLength>(hart, i, pc, left, done);
          }
        }
        return special(hart, i, pc, left, done);
      }
      left -= is_store(kOp) ? 1 : cost::kLoad;
    } else {
      return kOp == kEnd ? leave(hart, pc, left, done) : special(hart, i, pc, left, done);
    }
    return start(hart, i + kLength / 2, pc + kLength, left, done + 1);
  }

  // Operations that have no compressed form need only one function.
  static constexpr Word length_of(unsigned form) {
    const Op op = Packed::op_of(form);
    const bool is_long = (op >= Op::kSh1add && op <= Op::kRemu) || op >= Op::kLr;
    return is_long ? 4 : Packed::length_of(form);
  }

  template <std::size_t... kIndex>
  static constexpr std::array<Step, 2 * kOps> list(std::index_sequence<kIndex...> /*indices*/) {
    return {step<Packed::op_of(kIndex), length_of(kIndex)>...};
  }
};

constinit const std::array<Hart::Threaded::Step, 2 * Hart::Threaded::kOps> Hart::Threaded::kSteps =
    list(std::make_index_sequence<2 * kOps>());

Hart::Stop Hart::run(std::int64_t until) {
  until_ = until;
  Stop stop = Stop::kPaused;
  while (stop == Stop::kPaused && cycle_ < until_) {
    const Word pc = registers_.pc;
    if (memory_.code().holds(pc) && !is_checked_) [[likely]] {
      stop = Threaded::start(*this, memory_.decoded(pc), pc, until_ - cycle_, instructions_);
    } else {
      stop = run_alone();
    }
  }
  return stop;
}

Hart::Stop Hart::run_alone() {
  const Word pc = registers_.pc;
  const Instruction next = memory_.fetch_quickly(pc);
  if (const std::optional<Trap> trap = is_checked_ ? check(next) : std::nullopt) {
    return raise(*trap);
  }
  // With one cycle left, even a jump ends the threaded code.
  const std::int64_t until = std::exchange(until_, cycle_ + 1);
  const std::array<Packed, 1 + kEndMarks> alone{Packed(next), kEndMark, kEndMark};
  const Stop stop = Threaded::start(*this, alone.data(), pc, 1, instructions_);
  until_ = until_ == 0 ? 0 : until;
  return stop;
}

}  // namespace verbena::riscv
