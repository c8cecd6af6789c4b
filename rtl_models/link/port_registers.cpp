// The port's reset state and its register handlers.

#include <algorithm>

#include "verbena/rtl_models/link/port.hpp"

namespace verbena::link {

using namespace regs::port;

Port::Port(sim::Context& context, PortOwner& owner, PortNumber number, const PortStraps& straps,
           blocks::BufferSizes buffer, blocks::BlockFactory& factory)
    : credits_(factory.credit_control(number, buffer)),
      number_(number),
      context_(context),
      owner_(owner),
      arbiter_(factory.vl_arbiter(number)),
      best_rate_(straps.best_rate) {
  // A port can do all that is narrower or slower, so a link runs at the lower of its two ends.
  std::uint32_t widths = 0;
  for (const LinkWidth width : kLinkWidths) {
    widths |= width <= best_rate_.width ? width_bit(width) : 0;
  }
  const std::uint32_t speeds = speed_bit(best_rate_.speed) * 2 - 1;
  registers_.capability = {static_cast<std::uint8_t>(widths), static_cast<std::uint16_t>(speeds),
                           straps.vls, Mtu::k4096};
  registers_.port_guid = {straps.guid};
  registers_.boot_address = {straps.boot_lid, straps.boot_lmc};
}

void Port::reset(blocks::BlockFactory& factory) {
  write(PhyCommand{.poll = false});
  write(Policy{});
  arbiter_ = decltype(arbiter_)(factory.vl_arbiter(number_));
  pkeys_.clear();
  first_pkey_ = {};
  registers_.boot_address = {};
  registers_.phy_control = {};
  registers_.phy_status = {};
  registers_.link_control = {};
  registers_.address = {};
  registers_.pkey_violations = {};
  for (unsigned index = 0; index < kPortCounters; ++index) {
    set_counter(static_cast<PortCounter>(index), 0);
  }
}

void Port::written(LinkControl& control) {
  if (!link_up()) {
    control.state = PortState::kDown;
  }
  if (number_ == kManagementPort) {
    return;
  }
  if (control.state == PortState::kActive) {
    transmit();
    owner_.port_activated(*this);
  } else {
    discard_queued_data();
  }
  // A real port repeats its limits all the time. One that loses nothing need only do so here.
  if (control.state >= PortState::kArmed) {
    request_update(operational_vls());
  }
}

HighLimit Port::read(HighLimit /*tag*/) const {
  return {arbiter_->read_high_limit()};
}

void Port::write(HighLimit limit) {
  arbiter_->write_high_limit(limit.limit);
}

Arbitration Port::read(Arbitration /*tag*/, unsigned index) const {
  return arbiter_->read_entry(index);
}

void Port::write(Arbitration entry, unsigned index) {
  arbiter_->write_entry(index, entry);
  if (queued_ != 0) {
    transmit();
  }
}

Sl2Vl Port::read(Sl2Vl /*tag*/, unsigned index) const {
  return {arbiter_->read_sl2vl(index)};
}

void Port::write(Sl2Vl map, unsigned index) {
  arbiter_->write_sl2vl(index, map.value);
}

void Port::write(Sl2VlAll map, unsigned half) {
  arbiter_->write_sl2vl_for_all_inputs(half, map.value);
}

Pkey Port::read(Pkey /*tag*/, unsigned index) const {
  return {pkey_at(index)};
}

void Port::write(Pkey entry, unsigned index) {
  if (entry.key != pkey_at(index)) {
    pkeys_.resize(std::max<std::size_t>(pkeys_.size(), index + 1));
    pkeys_[index] = entry.key;
    first_pkey_ = pkeys_.front();
  }
}

XmitWait Port::read(XmitWait /*tag*/) const {
  const Picoseconds now = context_.calendar.now();
  const Picoseconds total = waited_ + (now - std::min(waiting_since_, now));
  return {static_cast<std::uint64_t>(total.count / sim::kCycle.count)};
}

}  // namespace verbena::link
