#pragma once

#include <cstdint>

#include "verbena/firmware/wire/mad.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::firmware {

// The key that guards one end port against SMPs from others than its manager.
class MKey {
 public:
  enum class Verdict : std::uint8_t { kAllow, kAllowButHideKey, kViolation };

  // Judges a Get or Set. A violation is counted, and starts the lease.
  Verdict check(const wire::Mad& smp, Picoseconds now);

  // The M_Key fields of PortInfo.
  void set(wire::ConstBytes port_info);
  void get(wire::Bytes port_info, Picoseconds now);

 private:
  void expire_lease(Picoseconds now);

  std::uint64_t key_ = 0;
  Picoseconds lease_ends_ = kNever;
  std::uint16_t lease_s_ = 0;
  std::uint16_t violations_ = 0;
  std::uint8_t protection_ = 0;  // 1 hides the key from a Get without it; 2 and 3 refuse that Get
};

}  // namespace verbena::firmware
