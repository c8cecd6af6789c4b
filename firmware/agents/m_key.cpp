#include "verbena/firmware/agents/m_key.hpp"

#include "verbena/firmware/wire/smp_attributes.hpp"

namespace verbena::firmware {

using namespace wire::port_info;

MKey::Verdict MKey::check(const wire::Mad& smp, Picoseconds now) {
  expire_lease(now);
  if (fields_.key == 0 || wire::smp::kMKey.get(smp) == fields_.key) {
    lease_ends_ = kNever;
    return Verdict::kAllow;
  }
  if (wire::mad::kMethod.get(smp) == wire::Method::kGet && fields_.protection < kRefuseGets) {
    return fields_.protection == 0 ? Verdict::kAllow : Verdict::kAllowButHideKey;
  }
  if (fields_.violations < UINT16_MAX) {
    ++fields_.violations;
  }
  if (lease_ends_ == kNever && fields_.lease_s != 0) {
    lease_ends_ = now + milliseconds(1000) * fields_.lease_s;
  }
  return Verdict::kViolation;
}

void MKey::set(const Fields& fields) {
  const std::uint16_t violations = fields.violations == 0 ? 0 : fields_.violations;
  fields_ = {fields.key, fields.lease_s, violations, fields.protection};
  lease_ends_ = kNever;
}

MKey::Fields MKey::get(Picoseconds now) {
  expire_lease(now);
  return fields_;
}

void MKey::set(wire::ConstBytes port_info) {
  set({kMKey.get(port_info), static_cast<std::uint16_t>(kMKeyLeasePeriod.get(port_info)),
       static_cast<std::uint16_t>(kMKeyViolations.get(port_info)),
       static_cast<std::uint8_t>(kMKeyProtectBits.get(port_info))});
}

void MKey::get(wire::Bytes port_info, Picoseconds now) {
  const Fields fields = get(now);
  kMKey.set(port_info, fields.key);
  kMKeyLeasePeriod.set(port_info, fields.lease_s);
  kMKeyProtectBits.set(port_info, fields.protection);
  kMKeyViolations.set(port_info, fields.violations);
}

// A manager that has been silent for the lease is taken for dead, and the next may read the key.
// Only an SMP can tell, so this needs no timer.
void MKey::expire_lease(Picoseconds now) {
  if (now >= lease_ends_) {
    fields_.protection = 0;
    lease_ends_ = kNever;
  }
}

}  // namespace verbena::firmware
