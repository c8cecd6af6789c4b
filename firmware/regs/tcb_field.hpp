#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "verbena/firmware/wire/offload_ids.hpp"

// What the generated tcb.hpp stands on.
namespace verbena::regs::tcb {

inline constexpr unsigned kWords = 32;
using Words = std::array<std::uint32_t, kWords>;

// The values of T_STATE.
enum class State : std::uint8_t {
  kClosed,
  kListen,
  kSynSent,
  kSynReceived,
  kEstablished,
  kCloseWait,
  kFinWait1,
  kClosing,
  kLastAck,
  kFinWait2,
  kTimeWait
};

// The values of ULP_TYPE.
enum class Overlay : std::uint8_t { kPlain = 0, kRdma = 4, kDdp = 5 };

// The value of MAX_RT with which a connection gives up after a time, and not after a count.
inline constexpr std::uint32_t kRetransmitUntilTimeLimit = 15;

// A masked update of one word and the next.
struct Update {
  unsigned word = 0;
  std::uint64_t mask = 0;
  std::uint64_t value = 0;
};

struct Field {
  unsigned bit;
  unsigned width;

  constexpr unsigned word() const { return bit / 32; }
  constexpr unsigned shift() const { return bit % 32; }
  constexpr std::uint32_t largest() const { return ~std::uint32_t{0} >> (32 - width); }
  constexpr bool crosses() const { return shift() + width > 32; }

  // From its word and the next.
  constexpr std::uint32_t extract(std::uint32_t low, std::uint32_t high) const {
    return static_cast<std::uint32_t>((std::uint64_t{high} << 32 | low) >> shift()) & largest();
  }
  constexpr Update becomes(std::uint32_t value) const {
    return {word(), std::uint64_t{largest()} << shift(),
            std::uint64_t{value & largest()} << shift()};
  }

  constexpr std::uint32_t get(const Words& tcb) const {
    return extract(tcb[word()], crosses() ? tcb[word() + 1] : 0);
  }
  constexpr void set(Words& tcb, std::uint32_t value) const {
    const Update update = becomes(value);
    tcb[word()] = static_cast<std::uint32_t>((tcb[word()] & ~update.mask) | update.value);
    if (crosses()) {
      std::uint32_t& high = tcb[word() + 1];
      high = static_cast<std::uint32_t>((high & ~update.mask >> 32) | update.value >> 32);
    }
  }
};

struct NamedField {
  const char* name;
  Field field;
  std::optional<Overlay> overlay;
};

}  // namespace verbena::regs::tcb
