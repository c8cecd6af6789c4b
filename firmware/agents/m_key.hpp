#pragma once

#include <cstdint>

#include "verbena/firmware/wire/mad.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::firmware {

// The key that guards one end port against SMPs from others than its manager.
class MKey {
 public:
  enum class Verdict : std::uint8_t { kAllow, kAllowButHideKey, kViolation };

  static constexpr std::uint8_t kRefuseGets = 2;

  struct Fields {
    std::uint64_t key = 0;
    std::uint16_t lease_s = 0;
    std::uint16_t violations = 0;  // a Set can only clear it
    std::uint8_t protection = 0;   // 1 hides the key from a Get without it; 2 and 3 refuse that Get
  };

  // Judges a Get or Set. A violation is counted, and starts the lease.
  Verdict check(const wire::Mad& smp, Picoseconds now);

  void set(const Fields& fields);
  Fields get(Picoseconds now);
  // The M_Key fields of PortInfo.
  void set(wire::ConstBytes port_info);
  void get(wire::Bytes port_info, Picoseconds now);

 private:
  void expire_lease(Picoseconds now);

  Fields fields_;
  Picoseconds lease_ends_ = kNever;
};

}  // namespace verbena::firmware
