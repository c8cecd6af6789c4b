#include "verbena/rtl_models/nic/congestion/rate_limiter.hpp"

#include <algorithm>

#include "verbena/rtl_models/chip/growing_memory.hpp"

namespace verbena::chip {

namespace congestion = wire::congestion;
namespace pacing = regs::pacing;

RateLimiter::RateLimiter(NicResources& nic, std::function<void()> work_changed)
    : context_(nic.context),
      chip_(nic.chip),
      inputs_(nic.inputs),
      controls_(nic.chip.port_count() + 1),
      limiters_(nic.context.calendar, std::move(work_changed)),
      meters_(nic.context.calendar, std::bind_front(&RateLimiter::notify, this)) {}

void RateLimiter::reset() {
  for (unsigned port = 0; port < controls_.size(); ++port) {
    write(pacing::Control{}, port);
  }
  registers_ = {};
  taken_ = {};
  settings_.clear();
  sent_ = received_ = {};
}

Limiters::Path RateLimiter::path_to(PortNumber port, Lid dlid, Sl sl) const {
  return {controls_[raw(port)].by_sl ? kNoLid : dlid, sl, port};
}

bool RateLimiter::hold(const link::Port& port, sim::Packet& packet,
                       const Limiters::Release& release) {
  const pacing::Control& control = controls_[raw(port.number())];
  if (port.has_lid(packet.dlid)) {
    return false;
  }
  const Limiters::Path path = path_to(port.number(), packet.dlid, packet.sl);
  if (control.enable && (control.open_on_send >> raw(packet.sl) & 1) != 0) {
    limiters_.open(path);
  }
  if (control.receiver_driven && limiters_.is_open(path)) {
    packet.marks |= congestion::kLimited;
  }
  return limiters_.hold(path, packet, port.time_on_wire(packet.bytes), release);
}

void RateLimiter::packet_arrived(sim::Packet& packet, const link::Port& port) {
  const pacing::Control& control = controls_[raw(port.number())];
  // No one receiver can speak for a multicast group.
  if (control.enable && port.has_lid(packet.dlid)) {
    if ((packet.marks & congestion::kBecn) != 0 || packet.opcode == wire::Opcode::kCnp) {
      take_notice(packet, port.number());
    }
    if (control.receiver_driven && packet.carries_data()) {
      meters_.packet_arrived(packet);
    } else if (packet.ack_request) {
      return;
    } else if ((packet.marks & congestion::kFecn) != 0) {
      notify(ReturnPath::of(packet), congestion::Verdict::kNone, 0);
    }
  }
  packet.marks = 0;
}

void RateLimiter::take_notice(const sim::Packet& packet, PortNumber port) {
  const bool is_cnp = packet.opcode == wire::Opcode::kCnp;
  const auto verdict =
      is_cnp ? congestion::cnp::kVerdict.get(packet.data()) : congestion::Verdict{};
  ++received_.at(raw(verdict));
  limiters_.notice_arrived(path_to(port, packet.slid, packet.sl), verdict,
                           is_cnp ? congestion::cnp::kReceiveMbps.get(packet.data()) : 0,
                           (packet.marks & congestion::kBecn) != 0);
}

void RateLimiter::notify(const ReturnPath& path, congestion::Verdict verdict,
                         std::uint32_t receive_mbps) {
  link::Port& port = chip_.port(path.port);
  const auto pkey = port.find_pkey(path.pkey);
  if (!pkey || notices_waiting_ == kMostNoticesWaiting) {
    return;
  }
  if (first_input_ == 0) {
    first_input_ = inputs_.reserve(kNoticeInputs, *this);
  }
  sim::Packet& packet = context_.packets.take();
  packet.opcode = wire::Opcode::kCnp;
  packet.input = static_cast<std::uint16_t>(first_input_ + notices_++ % kNoticeInputs);
  packet.dlid = path.source;
  packet.slid = path.destination;
  packet.sl = path.sl;
  packet.pkey = port.pkey_at(*pkey);
  packet.destination_qp = path.source_qp;
  packet.marks = verdict <= congestion::Verdict::kRoot ? congestion::kBecn : 0;
  packet.payload = std::make_shared<std::uint8_t[]>(congestion::cnp::kBytes);
  const wire::Bytes payload(packet.payload.get(), congestion::cnp::kBytes);
  congestion::cnp::kVerdict.set(payload, verdict);
  congestion::cnp::kReceiveMbps.set(payload, receive_mbps);
  packet.set_payload_size(congestion::cnp::kBytes);
  ++sent_[raw(verdict)];
  ++notices_waiting_;
  port.egress().send(packet, PortNumber{});
}

bool RateLimiter::read_registers(std::uint32_t offset, wire::Bytes data) const {
  return decode_read(registers_, *this, offset, data);
}

bool RateLimiter::write_registers(std::uint32_t offset, wire::ConstBytes data) {
  return decode_write(registers_, *this, offset, data);
}

void RateLimiter::write(pacing::Take /*command*/) {
  taken_ = limiters_.take().value_or(Limiters::Context{});
  const auto& link = chip_.port(taken_.path.port).registers().phy_status;
  const double gbps = LinkRate{link.width, link.speed}.data_rate().gigabits_per_second;
  registers_ = {.event = taken_.event,
                .path = taken_.path,
                .receive_rate = {taken_.receive_mbps},
                .line_rate = {static_cast<std::uint32_t>(gbps * 1e3)},
                .pace = taken_.pace};
  registers_.event.receiver_driven = controls_[raw(taken_.path.port)].receiver_driven;
}

void RateLimiter::write(pacing::Commit command) {
  if (!std::exchange(registers_.event.valid, false)) {
    return;
  }
  if (command.close) {
    return limiters_.close(taken_.path);
  }
  taken_.pace = registers_.pace;
  const std::uint32_t alarm = registers_.alarm.value;
  limiters_.store(taken_, alarm != 0 ? std::optional(nanoseconds(alarm)) : std::nullopt);
}

pacing::Limiters RateLimiter::read(pacing::Limiters /*tag*/) const {
  return {static_cast<std::uint32_t>(limiters_.size())};
}

pacing::NoticesSent RateLimiter::read(pacing::NoticesSent /*tag*/, unsigned verdict) const {
  return {sent_[verdict]};
}

pacing::NoticesReceived RateLimiter::read(pacing::NoticesReceived /*tag*/, unsigned verdict) const {
  return {received_[verdict]};
}

pacing::Control RateLimiter::read(pacing::Control none, unsigned port) const {
  return port < controls_.size() ? controls_[port] : none;
}

void RateLimiter::write(pacing::Control control, unsigned port) {
  if (port < controls_.size()) {
    controls_[port] = control;
    limiters_.close_all(static_cast<PortNumber>(port));
    meters_.forget(static_cast<PortNumber>(port));
  }
}

void RateLimiter::read(pacing::State /*tag*/, std::uint32_t offset, wire::Bytes data) const {
  std::copy_n(&taken_.state[offset], data.size(), data.begin());
}

void RateLimiter::write(pacing::State /*tag*/, std::uint32_t offset, wire::ConstBytes data) {
  std::ranges::copy(data, &taken_.state[offset]);
}

void RateLimiter::read(pacing::Settings /*tag*/, std::uint32_t offset, wire::Bytes data) const {
  read_growing(settings_, offset, data, 0);
}

void RateLimiter::write(pacing::Settings /*tag*/, std::uint32_t offset, wire::ConstBytes data) {
  write_growing(settings_, offset, data, 0);
}

}  // namespace verbena::chip
