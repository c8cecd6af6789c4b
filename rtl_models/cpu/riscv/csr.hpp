#pragma once

#include <cstdint>

// The numbers of the hart's CSRs, and the fields of mstatus.
namespace verbena::riscv {

namespace csr {
enum Number : std::uint32_t {
  kMstatus = 0x300,
  kMisa = 0x301,
  kMie = 0x304,
  kMtvec = 0x305,
  kMcounteren = 0x306,
  kMenvcfg = 0x30a,
  kMstatush = 0x310,
  kMenvcfgh = 0x31a,
  kMcountinhibit = 0x320,
  kMscratch = 0x340,
  kMepc = 0x341,
  kMcause = 0x342,
  kMtval = 0x343,
  kMip = 0x344,
  kPmpcfg0 = 0x3a0,
  kPmpaddr0 = 0x3b0,
  kTselect = 0x7a0,
  kTdata1 = 0x7a1,
  kTdata2 = 0x7a2,
  kTdata3 = 0x7a3,
  kTinfo = 0x7a4,
  kMcycle = 0xb00,
  kMinstret = 0xb02,
  kCycle = 0xc00,
  kTime = 0xc01,
  kInstret = 0xc02,
  kMvendorid = 0xf11,
  kMconfigptr = 0xf15,
};

inline constexpr std::uint32_t kHighHalf = 0x80;  // added to a counter's number
}  // namespace csr

namespace mstatus {
inline constexpr std::uint32_t kMie = 1U << 3;
inline constexpr std::uint32_t kMpie = 1U << 7;
inline constexpr std::uint32_t kMpp = 3U << 11;  // all ones for machine mode, and 0 for user mode
inline constexpr std::uint32_t kMprv = 1U << 17;
inline constexpr std::uint32_t kTw = 1U << 21;
}  // namespace mstatus

}  // namespace verbena::riscv
