#include "verbena/rtl_models/switch/marker.hpp"

#include <algorithm>

#include "verbena/firmware/wire/congestion.hpp"

namespace verbena::chip {

namespace marking = regs::marking;

void Marker::packet_leaving(link::Port& port, sim::Packet& packet, Picoseconds now) {
  constexpr std::uint32_t kSteps = 16;
  Output& output = outputs_[raw(port.number())];
  const marking::Output& setting = output.setting;
  if (setting.threshold == 0 || packet.vl == kManagementVl) {
    return;
  }
  const bool is_victim = !setting.as_victim && has_stalled(port, packet);
  if (!packet.carries_data()) {
    return;
  }
  if (is_victim && registers_.mode.mark_stalls) {
    packet.marks |= wire::congestion::kStalled;
  }
  if (is_victim || raw(port.egress().lanes()[raw(packet.vl)].blocks()) * kSteps <=
                       raw(buffer_) * (kSteps - setting.threshold)) {
    output.marking &= static_cast<blocks::VlMask>(~blocks::mask_of(packet.vl));
  } else if (raw(blocks_for(packet.bytes)) >= setting.packet_size &&
             dice_() % (setting.rate + 1U) == 0) {
    ++port.registers().xmit_marked.value;
    set_fecn(port.number(), packet, now);
  }
}

// A packet that leaves always has credits. Its port lacks them if the next one must wait.
bool Marker::has_stalled(const link::Port& port, const sim::Packet& packet) {
  const link::OutputLane& lane = port.egress().lanes()[raw(packet.vl)];
  std::uint32_t& stalled = outputs_[raw(port.number())].stalled[raw(packet.vl)];
  if (!lane.empty() && port.credits(packet.vl) < blocks_for(lane.front().bytes)) {
    stalled = raw(registers_.mode.mark_stalls ? lane.blocks() : blocks_for(lane.front().bytes));
    return true;
  }
  const bool waited = stalled > 0;
  stalled =
      std::min(stalled - std::min(stalled, raw(blocks_for(packet.bytes))), raw(lane.blocks()));
  return waited;
}

void Marker::set_fecn(PortNumber port, sim::Packet& packet, Picoseconds now) {
  Output& output = outputs_[raw(port)];
  packet.marks |= wire::congestion::kFecn;
  log_ports_[raw(port) / 32] |= 1U << raw(port) % 32;
  if ((output.marking & blocks::mask_of(packet.vl)) == 0) {
    output.marking |= blocks::mask_of(packet.vl);
    ++registers_.log_events.value;
    log_.push_front({{packet.slid, packet.dlid, packet.sl}, {wire::congestion::ticks_at(now)}});
    log_.resize(std::min<std::size_t>(log_.size(), marking::LogPath::kCount));
  }
}

bool Marker::read_registers(std::uint32_t offset, wire::Bytes data) const {
  return decode_read(registers_, *this, offset, data);
}

bool Marker::write_registers(std::uint32_t offset, wire::ConstBytes data) {
  return decode_write(registers_, *this, offset, data);
}

void Marker::write(marking::LogClear /*command*/) {
  registers_.log_events = {};
  log_ports_ = {};
  log_.clear();
  for (Output& output : outputs_) {
    output.marking = 0;
  }
}

marking::LogPorts Marker::read(marking::LogPorts /*tag*/, unsigned word) const {
  return {log_ports_[word]};
}

marking::LogPath Marker::read(marking::LogPath none, unsigned age) const {
  return age < log_.size() ? log_[age].path : none;
}

marking::LogTime Marker::read(marking::LogTime none, unsigned age) const {
  return age < log_.size() ? log_[age].time : none;
}

marking::Output Marker::read(marking::Output none, unsigned port) const {
  return port < outputs_.size() ? outputs_[port].setting : none;
}

void Marker::write(marking::Output setting, unsigned port) {
  if (port < outputs_.size()) {
    outputs_[port].setting = setting;
  }
}

}  // namespace verbena::chip
