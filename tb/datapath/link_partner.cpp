#include "link_partner.hpp"

#include <algorithm>
#include <utility>

namespace verbena::tb {

using datapath::Flit;
using datapath::kFlitBytes;
using datapath::Reason;
using wire::flow_control::kCounterMask;

LinkPartner::LinkPartner(unsigned port, const Configuration& configuration, datapath::Pins& pins,
                         Scoreboard& scoreboard)
    : port_(port), configuration_(configuration), pins_(pins), scoreboard_(scoreboard) {}

Picoseconds LinkPartner::time_for(std::size_t bytes) const {
  return {configuration_.ports[port_].flit_time.count * static_cast<std::int64_t>(bytes) /
          static_cast<std::int64_t>(kFlitBytes)};
}

std::uint32_t LinkPartner::credits(Vl vl) const {
  const std::uint32_t ahead =
      (lanes_.at(raw(vl)).limit - lanes_.at(raw(vl)).blocks_sent) & kCounterMask;
  return ahead <= wire::flow_control::kMaxCredits ? ahead : 0;
}

bool LinkPartner::has_all_credits() const {
  const regs::port::LinkControl& control = configuration_.ports[port_].control;
  const bool has_credits = port_ != 0 && is_up_ && control.state >= PortState::kArmed;
  for (std::uint8_t vl = 0; has_credits && vl < count_of(control.vls); ++vl) {
    if (credits(Vl{vl}) != raw(configuration_.per_vl)) {
      return false;
    }
  }
  return true;
}

void LinkPartner::send(Scoreboard::Packet packet, Manner manner) {
  next_ = is_up_ ? std::move(packet) : nullptr;
  manner_ = manner;
}

void LinkPartner::drain(Vl vl) {
  Lane& lane = lanes_.at(raw(vl));
  lane.limit_due = lane.blocks_received + kBufferBlocks;
  if (port_ != 0 && is_up_ && lane.limit_due != lane.limit_told) {
    updates_due_.set(raw(vl));
  }
}

void LinkPartner::lose_link() {
  is_up_ = false;
  next_.reset();
  updates_due_.reset();
  pins_.set_link(port_, false, configuration_.ports[port_].flit_time);
}

// Sending

void LinkPartner::drive(Picoseconds now) {
  if (!sending_ && sent_until_ <= now) {
    if (updates_due_.any()) {
      return send_flow_control(now);
    }
    if (next_) {
      start_packet(now);
    }
  }
  if (sending_) {
    send_flit(now);
  }
}

void LinkPartner::send_flow_control(Picoseconds now) {
  std::uint8_t vl = 0;
  while (!updates_due_[vl]) {
    ++vl;
  }
  updates_due_.reset(vl);
  Lane& lane = lanes_.at(vl);
  lane.limit_told = lane.limit_due;
  const datapath::FlowControlBytes bytes =
      datapath::bytes_of({Vl{vl}, static_cast<std::uint16_t>(lane.blocks_sent & kCounterMask),
                          static_cast<std::uint16_t>(lane.limit_told & kCounterMask)});
  pins_.present(port_, {.is_flow_control = true, .data = bytes});
  sent_until_ = now + time_for(wire::flow_control::kBytes);
}

void LinkPartner::start_packet(Picoseconds now) {
  const Vl vl = next_->vl();
  std::optional<Reason> excuse;
  if (vl == kManagementVl) {
    excuse = Reason::kVl15Full;
  } else if (port_ == 0) {
    excuse = Reason::kOverrun;
  } else if (configuration_.ports[port_].control.state < PortState::kArmed) {
    excuse = Reason::kNotArmed;
  } else {
    const bool has_credits = credits(vl) >= raw(next_->blocks());
    if (!has_credits && manner_ != Manner::kIgnoringCredits) {
      return;
    }
    has_ignored_credits_ = has_ignored_credits_ || !has_credits;
    excuse = has_ignored_credits_ ? std::optional(Reason::kOverrun) : std::nullopt;
    lanes_.at(raw(vl)).blocks_sent += raw(next_->blocks());
    // An FCTBS repairs the switch's count of blocks.
    if (manner_ == Manner::kLost || has_ignored_credits_) {
      updates_due_.set(raw(vl));
    }
    if (manner_ == Manner::kLost) {
      return next_.reset();
    }
  }
  sending_ = std::exchange(next_, nullptr);
  tag_ = scoreboard_.expect(sending_, configuration_.fates_of(*sending_), excuse);
  bytes_sent_ = 0;
  sent_until_ = std::max(sent_until_, now - nanoseconds(1));
}

void LinkPartner::send_flit(Picoseconds now) {
  const wire::ConstBytes rest = wire::ConstBytes(sending_->bytes).subspan(bytes_sent_);
  const wire::ConstBytes data = rest.first(std::min(rest.size(), kFlitBytes));
  if (sent_until_ + time_for(data.size()) > now) {
    return;
  }
  sent_until_ += time_for(data.size());
  if (port_ == 0) {
    pins_.set_route(sending_->route);
  }
  pins_.present(port_, {false, bytes_sent_ == 0, data.size() == rest.size(), tag_, data});
  bytes_sent_ += data.size();
  if (data.size() == rest.size()) {
    sending_.reset();
  }
}

// Receiving

bool LinkPartner::is_ready(Picoseconds now) const {
  return !is_up_ || received_until_ < now + nanoseconds(4);
}

void LinkPartner::take(Picoseconds now) {
  const Flit flit = pins_.sent(port_);
  Run::expect((flit.is_flow_control || flit.is_first) == !receiving_,
              "a frame begins exactly when the one before has ended");
  if (flit.is_flow_control) {
    return hear_flow_control(flit);
  }
  if (flit.is_first) {
    start_receiving(flit, now);
  }
  Run::expect(!is_up_ || port_ == 0 || now <= received_until_ + nanoseconds(1),
              "a link never runs dry within a packet");
  const wire::ConstBytes rest = wire::ConstBytes(receiving_->bytes).subspan(bytes_received_);
  const std::size_t count = std::min(rest.size(), kFlitBytes);
  const std::uint8_t fixed_bits = flit.is_first ? 0x0F : 0xFF;
  Run::expect(((rest[0] ^ flit.data[0]) & fixed_bits) == 0 &&
                  std::ranges::equal(rest.subspan(1, count - 1), flit.data.subspan(1, count - 1)),
              "only a packet's VL changes");
  Run::expect(flit.is_last == (count == rest.size()), "a packet keeps its length");
  bytes_received_ += count;
  received_until_ += time_for(count);
  if (flit.is_last) {
    receiving_.reset();
  }
}

void LinkPartner::hear_flow_control(const Flit& flit) {
  const wire::FlowControl update = datapath::flow_control_in(flit.data);
  Run::expect(port_ != 0 && raw(update.vl) < kMaxDataVls, "flow control is for a link's data VLs");
  Lane& lane = lanes_.at(raw(update.vl));
  Run::expect(!is_up_ || update.fctbs == (lane.blocks_received & kCounterMask),
              "FCTBS counts the blocks before it");
  lane.limit = update.fccl;
}

void LinkPartner::start_receiving(const Flit& flit, Picoseconds now) {
  const Vl vl = wire::lrh::kVl.get(flit.data);
  receiving_ = scoreboard_.sent(port_, flit.tag, vl, is_up_);
  bytes_received_ = 0;
  received_until_ = std::max(received_until_, now);
  if (port_ != 0 && vl != kManagementVl) {
    Lane& lane = lanes_.at(raw(vl));
    lane.blocks_received += raw(receiving_->blocks());
    Run::expect(lane.blocks_received <= lane.limit_told, "no packet is sent without credit");
  }
}

}  // namespace verbena::tb
