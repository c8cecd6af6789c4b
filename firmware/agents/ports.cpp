#include "verbena/firmware/agents/ports.hpp"

#include <bit>

#include "verbena/firmware/regs/port.hpp"

namespace verbena::firmware {

using namespace regs::port;

void Ports::boot() {
  chip_ = hal_.read<regs::node::Chip>();
  if (chip_.ports >= all_.size()) {
    hal_.log("more ports than this firmware can manage", chip_.ports);
    chip_.ports = static_cast<std::uint8_t>(all_.size() - 1);
  }
  for (unsigned port = is_switch() ? 0 : 1; port <= chip_.ports; ++port) {
    boot(static_cast<PortNumber>(port));
  }
}

void Ports::boot(PortNumber port) {
  const auto capability = hal_.read<Capability>(port);
  if (is_end_port(port)) {
    const auto address = hal_.read<BootAddress>(port);
    hal_.write(Address{address.lid, address.lmc}, port);
  }
  hal_.write(Pkey{kDefaultPKey}, port);

  // Until a manager says otherwise, the VLs share the link equally.
  constexpr std::uint8_t kEqualWeight = 64;
  for (unsigned vl = 0; vl < count_of(capability.vls); ++vl) {
    hal_.write(Arbitration{kEqualWeight, static_cast<Vl>(vl)}, port, vl);
  }
  set_link_limits(port, capability.vls, capability.mtu);

  hal_.write(PhyControl{capability.widths, capability.speeds}, port);
  hal_.write(PhyCommand{.poll = true}, port);
  if (port == kManagementPort) {
    set_state(port, chip_.enhanced_port0 ? PortState::kInit : PortState::kActive);
  }
}

bool Ports::serve_link_events() {
  bool changed = false;
  for (unsigned word = 0; word <= chip_.ports / 32U; ++word) {
    const auto events = hal_.read<regs::node::LinkEvents>({}, word);
    hal_.write(events, {}, word);
    for (std::uint32_t bits = events.value; bits != 0; bits &= bits - 1) {
      const unsigned port = word * 32 + std::countr_zero(bits);
      if (exists(port)) {
        follow_link(static_cast<PortNumber>(port));
        changed = true;
      }
    }
  }
  return changed;
}

void Ports::serve_identity_events() {
  const auto events = hal_.read<regs::node::IdentityEvents>();
  hal_.write(events);
  for (std::uint32_t bits = events.value; bits != 0; bits &= bits - 1) {
    if (const unsigned port = std::countr_zero(bits); exists(port)) {
      note_change(static_cast<PortNumber>(port));
    }
  }
}

void Ports::follow_link(PortNumber port) {
  // Hardware has already taken a port that lost its link to down.
  if (hal_.read<PhyStatus>(port).state == PhysicalState::kLinkUp) {
    set_state(port, PortState::kInit);
  }
  note_change(port);
}

void Ports::note_change(PortNumber port, bool reregister) {
  if (is_end_port(port) && end_settings(port).wants_events) {
    changed_ |= 1U << raw(port);
    reregister_ |= reregister ? 1U << raw(port) : 0;
  }
}

std::optional<PortChange> Ports::take_change() {
  if (changed_ == 0) {
    return std::nullopt;
  }
  const int port = std::countr_zero(changed_);
  const std::uint32_t bit = 1U << port;
  const PortChange change{static_cast<PortNumber>(port), (reregister_ & bit) != 0};
  changed_ &= ~bit;
  reregister_ &= ~bit;
  return change;
}

bool Ports::can_enter(PortNumber port, PortState state) const {
  const PortState current = hal_.read<LinkControl>(port).state;
  switch (state) {
    case PortState::kNoChange:
    case PortState::kDown:
      return true;
    case PortState::kArmed:
      return current == PortState::kInit || current == state;
    case PortState::kActive:
      return current == PortState::kArmed || current == state;
    default:
      return false;
  }
}

void Ports::enter(PortNumber port, PortState state) {
  if (state == PortState::kNoChange) {
    return;
  }
  if (state != PortState::kDown) {
    set_state(port, state);
  } else if (hal_.read<PhyStatus>(port).state == PhysicalState::kLinkUp) {
    enter(port, PhysicalState::kPolling);
  }
}

void Ports::enter(PortNumber port, PhysicalState state) {
  if (state != PhysicalState::kNoChange && port != kManagementPort) {
    hal_.write(PhyCommand{.poll = state != PhysicalState::kDisabled}, port);
  }
}

void Ports::set_link_limits(PortNumber port, VlCount vls, Mtu mtu) {
  auto control = hal_.read<LinkControl>(port);
  if (vls != control.vls && !settings(port).sl2vl_set) {
    for (unsigned half = 0; half < Sl2VlAll::kCount; ++half) {
      Sl2VlAll map;
      for (unsigned sl = 0; sl < 8; ++sl) {
        map.value |= (half * 8 + sl) % count_of(vls) << sl * 4;
      }
      hal_.write(map, port, half);
    }
  }
  control.vls = vls;
  control.mtu = mtu;
  hal_.write(control, port);
}

void Ports::set_state(PortNumber port, PortState state) {
  auto control = hal_.read<LinkControl>(port);
  control.state = state;
  hal_.write(control, port);
}

}  // namespace verbena::firmware
