// The port's checks of P_Keys.

#include <algorithm>

#include "verbena/rtl_models/link/port.hpp"

namespace verbena::link {
namespace {

constexpr unsigned kFullMember = 0x8000;

bool is_full(PKey key) {
  return (raw(key) & kFullMember) != 0;
}

bool same_partition(PKey entry, PKey key) {
  return (raw(entry) & ~kFullMember) != 0 && ((raw(entry) ^ raw(key)) & ~kFullMember) == 0;
}

}  // namespace

std::optional<unsigned> Port::find_pkey(PKey key) const {
  for (unsigned index = 0; index == 0 || index < pkeys_.size(); ++index) {
    // Two limited members may not talk.
    if (const PKey entry = pkey_at(index);
        same_partition(entry, key) && (is_full(entry) || is_full(key))) {
      return index;
    }
  }
  return std::nullopt;
}

void Port::pkey_violated(const sim::Packet& packet) {
  if (registers_.pkey_violations.count < UINT16_MAX) {
    ++registers_.pkey_violations.count;
  }
  owner_.bad_pkey(*this, packet);
}

// The table is a copy of the sender's, who may claim no more than the membership that it has.
bool Port::screen(const sim::Packet& packet) {
  const auto covers = [key = packet.pkey](PKey entry) {
    return same_partition(entry, key) && (is_full(entry) || !is_full(key));
  };
  if (packet.vl == kManagementVl || std::ranges::any_of(pkeys_, covers)) {
    return true;
  }
  count(PortCounter::kRcvConstraintErrors);
  owner_.bad_pkey(*this, packet);
  return false;
}

}  // namespace verbena::link
