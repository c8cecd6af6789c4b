#include "verbena/firmware/agents/m_key.hpp"

#include "verbena/firmware/wire/smp_attributes.hpp"

namespace verbena::firmware {

using namespace wire::port_info;

MKey::Verdict MKey::check(const wire::Mad& smp, Picoseconds now) {
  expire_lease(now);
  if (key_ == 0 || wire::smp::kMKey.get(smp) == key_) {
    lease_ends_ = kNever;
    return Verdict::kAllow;
  }
  if (wire::mad::kMethod.get(smp) == wire::Method::kGet && protection_ < 2) {
    return protection_ == 0 ? Verdict::kAllow : Verdict::kAllowButHideKey;
  }
  if (violations_ < UINT16_MAX) {
    ++violations_;
  }
  if (lease_ends_ == kNever && lease_s_ != 0) {
    lease_ends_ = now + milliseconds(1000) * lease_s_;
  }
  return Verdict::kViolation;
}

void MKey::set(wire::ConstBytes port_info) {
  key_ = kMKey.get(port_info);
  lease_s_ = static_cast<std::uint16_t>(kMKeyLeasePeriod.get(port_info));
  protection_ = static_cast<std::uint8_t>(kMKeyProtectBits.get(port_info));
  lease_ends_ = kNever;
  if (kMKeyViolations.get(port_info) == 0) {
    violations_ = 0;
  }
}

void MKey::get(wire::Bytes port_info, Picoseconds now) {
  expire_lease(now);
  kMKey.set(port_info, key_);
  kMKeyLeasePeriod.set(port_info, lease_s_);
  kMKeyProtectBits.set(port_info, protection_);
  kMKeyViolations.set(port_info, violations_);
}

// A manager that has been silent for the lease is taken for dead, and the next may read the key.
// Only an SMP can tell, so this needs no timer.
void MKey::expire_lease(Picoseconds now) {
  if (now >= lease_ends_) {
    protection_ = 0;
    lease_ends_ = kNever;
  }
}

}  // namespace verbena::firmware
