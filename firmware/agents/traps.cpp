#include "verbena/firmware/agents/traps.hpp"

#include <algorithm>

#include "verbena/firmware/agents/smp_request.hpp"
#include "verbena/firmware/regs/port.hpp"

namespace verbena::firmware {
namespace {

using namespace wire;
using notice::Trap;

// Early repeats make up for a lost trap, and late ones must not look like noise to the manager.
constexpr std::array kRepeatAfter{milliseconds(10), milliseconds(40), milliseconds(160),
                                  milliseconds(640), milliseconds(2000)};
// Between new traps of one kind. A change is urgent, but anyone can cause violations at line rate.
constexpr Picoseconds kChangeGap = microseconds(100);
constexpr Picoseconds kSecurityGap = milliseconds(1000);

}  // namespace

void Traps::link_state_changed() {
  Notice details{};
  notice::link_state_changed::kSwitch.set(details, lid_of(kManagementPort));
  raise(kManagementPort, Trap::kLinkStateChanged, notice::kUrgent, details);
}

void Traps::local_changes(PortNumber end_port, ConstBytes port_info, bool of_description) {
  using namespace notice::local_changes;
  Notice details{};
  kLid.set(details, lid_of(end_port));
  kCapabilityMask.set(details, port_info::kCapabilityMask.get(port_info));
  kCapabilityMask2.set(details, port_info::kCapabilityMask2.get(port_info));
  kHasOtherChanges.set(details, of_description);
  kDescriptionChanged.set(details, of_description);
  raise(end_port, Trap::kLocalChanges, notice::kInformational, details);
}

void Traps::bad_m_key(const MadDescriptor& smp) {
  using namespace notice::bad_m_key;
  Notice details{};
  kSource.set(details, smp.peer.lid);
  kMethod.set(details, mad::kMethod.get(smp.mad));
  kAttribute.set(details, mad::kAttribute.get(smp.mad));
  kModifier.set(details, mad::kModifier.get(smp.mad));
  kMKey.set(details, smp::kMKey.get(smp.mad));
  if (mad::kClass.get(smp.mad) == MadClass::kDirectedRoute) {
    const unsigned hops = smp::kHopCount.get(smp.mad);
    kDirected.set(details, true);
    kDrSlid.set(details, smp::kDrSlid.get(smp.mad));
    kPathTruncated.set(details, hops >= kMaxHops);
    kHopCount.set(details, std::min(hops, kMaxHops - 1));
    for (unsigned hop = 0; hop <= kHopCount.get(details); ++hop) {
      kReturnPath[hop].set(details, smp::kReturnPath[hop].get(smp.mad));
    }
  }
  raise(ports_.end_port_of(smp.port), Trap::kBadMKey, notice::kSecurity, details);
}

void Traps::bad_pkey() {
  const auto packet = hal_.read<regs::node::BadPkey>();
  const auto from = hal_.read<regs::node::BadPkeySource>();
  const auto to = hal_.read<regs::node::BadPkeyDestination>();
  hal_.write(regs::node::BadPkeyClear{});
  Notice details{};
  if (!ports_.is_end_port(packet.port)) {
    using namespace notice::bad_pkey_at_switch;
    kDataValid.set(details, kAllButGids);
    kSource.set(details, from.lid);
    kDestination.set(details, to.lid);
    kKey.set(details, packet.key);
    kSl.set(details, packet.sl);
    kSourceQp.set(details, from.qp);
    kDestinationQp.set(details, to.qp);
    kSwitch.set(details, lid_of(kManagementPort));
    kPort.set(details, packet.port);
    raise(kManagementPort, Trap::kBadPKeyAtSwitchPort, notice::kSecurity, details);
  } else if (ports_.exists(raw(packet.port))) {
    using namespace notice::bad_pkey;
    kSource.set(details, from.lid);
    kDestination.set(details, to.lid);
    kKey.set(details, packet.key);
    kSl.set(details, packet.sl);
    kSourceQp.set(details, from.qp);
    kDestinationQp.set(details, to.qp);
    raise(packet.port, Trap::kBadPKey, notice::kSecurity, details);
  }
}

void Traps::raise_own(PortNumber end_port, const OwnTrap& trap) {
  VERBENA_ASSERT(trap.details.size() <= OwnTrap::kMostDetails);
  Notice notice{};
  std::ranges::copy(trap.details, notice.begin() + notice::kDetailsOffset);
  if (!trap.is_vendor_specific) {
    return raise(end_port, Trap{trap.number}, trap.type, notice);
  }
  notice::kType.set(notice, trap.type);
  notice::kVendor.set(notice, hal_.read<regs::node::Vendor>().id);
  notice::kTrap.set(notice, Trap{trap.number});
  enqueue(end_port, notice);
}

void Traps::raise(PortNumber end_port, Trap trap, std::uint32_t type, Notice notice) {
  notice::kIsGeneric.set(notice, true);
  notice::kType.set(notice, type);
  notice::kProducer.set(notice, ports_.chip().node_type);
  notice::kTrap.set(notice, trap);
  enqueue(end_port, notice);
}

// A new trap takes the place of its forerunner, under a new transaction id, so that a repression
// which is already under way cannot silence it.
void Traps::enqueue(PortNumber end_port, const Notice& notice) {
  if (ports_.end_settings(end_port).sm_lid == kNoLid) {
    return;
  }
  Slot& slot = slot_for(end_port, notice);
  slot = {notice, std::max(hal_.now(), slot.quiet_until), slot.quiet_until, ++transactions_,
          end_port};
}

Traps::Slot& Traps::slot_for(PortNumber end_port, const Notice& notice) {
  for (Slot& slot : slots_) {
    if (slot.port == end_port && notice::kTrap.get(slot.notice) == notice::kTrap.get(notice) &&
        notice::kIsGeneric.get(slot.notice) == notice::kIsGeneric.get(notice)) {
      return slot;
    }
  }
  // A free one or, on an adapter with many ports, the one whose next repeat is furthest off.
  Slot& slot = *std::max_element(slots_.begin(), slots_.end(), [](const Slot& a, const Slot& b) {
    return a.due != b.due ? a.due < b.due : a.quiet_until > b.quiet_until;
  });
  return slot = {.quiet_until = std::min(slot.quiet_until, hal_.now() + kChangeGap)};
}

void Traps::repress(const Mad& repression) {
  for (Slot& slot : slots_) {
    if (slot.times_sent > 0 && mad::kTransactionId.get(repression) == slot.transaction) {
      slot.due = kNever;
    }
  }
}

Picoseconds Traps::send_due() {
  Picoseconds next = kNever;
  for (Slot& slot : slots_) {
    if (slot.due != kNever && slot.due <= hal_.now()) {
      send(slot);
    }
    next = std::min(next, slot.due);
  }
  return next;
}

// To whichever manager the port has by now.
void Traps::send(Slot& slot) {
  const EndPortSettings& settings = ports_.end_settings(slot.port);
  if (settings.sm_lid == kNoLid) {
    slot.due = kNever;
    return;
  }
  notice::kIssuer.set(slot.notice, lid_of(slot.port));
  Mad trap = new_smp(Method::kTrap, notice::kId);
  mad::kTransactionId.set(trap, slot.transaction);
  std::copy(slot.notice.begin(), slot.notice.end(), smp::data(trap).begin());
  mailbox_.send(trap, {.lid = settings.sm_lid, .sl = settings.sm_sl}, slot.port);

  const bool is_security = notice::kType.get(slot.notice) == notice::kSecurity;
  slot.quiet_until = hal_.now() + (is_security ? kSecurityGap : kChangeGap);
  slot.due = std::max(slot.quiet_until, hal_.now() + kRepeatAfter[slot.times_sent]);
  if (slot.times_sent + 1U < kRepeatAfter.size()) {
    ++slot.times_sent;
  }
}

Lid Traps::lid_of(PortNumber end_port) {
  return hal_.read<regs::port::Address>(end_port).lid;
}

}  // namespace verbena::firmware
