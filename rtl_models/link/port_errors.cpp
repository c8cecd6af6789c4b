// Frames that noise has struck, and how credits recover from their loss.

#include "verbena/rtl_models/link/port.hpp"

namespace verbena::link {

using sim::LinkFrame;

void Port::set_noise(const Noise& noise, std::uint64_t seed) {
  const bool clean = noise.bit_error_rate == 0 && noise.mad_loss == 0;
  noise_ = clean ? nullptr : std::make_unique<NoiseSource>(noise, seed);
  noisy_ = !clean;
}

bool Port::lost_to_noise(const LinkFrame& frame) {
  const bool is_packet = frame.kind == LinkFrame::Kind::kPacket;
  if (!link_up() || (!is_packet && frame.kind != LinkFrame::Kind::kFlowControl)) {
    return false;
  }
  const unsigned flipped = noise_->strike(frame);
  if (flipped == 0) {
    return false;
  }
  count(PortCounter::kSymbolErrors, flipped);
  if (!is_packet || frame.packet->vl != kManagementVl) {
    ask_for_repeat();
  }
  if (is_packet) {
    refuse(*frame.packet, PortCounter::kLocalPhysicalErrors);
  }
  return true;
}

void Port::ask_for_repeat() {
  LinkFrame notice{.kind = LinkFrame::Kind::kFrameStruck, .port = number_};
  owner_.put_on_wire(notice, context_.calendar.now());
}

// A real port repeats its flow control on a fixed beat. Only a beat after a loss says anything new.
void Port::schedule_repeat() {
  constexpr std::uint32_t kSymbolTimes = 65'536;
  if (link_up() && !repeat_scheduled_) {
    repeat_scheduled_ = true;
    const Picoseconds period = time_on_wire(kSymbolTimes * raw(registers_.phy_status.width));
    context_.calendar.at<&Port::repeat_flow_control>(
        period * (context_.calendar.now().count / period.count + 1), this);
  }
}

void Port::repeat_flow_control() {
  repeat_scheduled_ = false;
  if (state() >= PortState::kArmed) {
    request_update(operational_vls());
  }
}

}  // namespace verbena::link
