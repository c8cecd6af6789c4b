#include "my_adapter.hpp"

#include <algorithm>
#include <utility>

#include "verbena/rtl_models/sim/kernel_time.hpp"

using namespace verbena;
using sim::LinkFrame;
using sim::Packet;

namespace {

constexpr LinkRate kRate{LinkWidth::k4x, LaneSpeed::kQdr};
constexpr std::uint32_t kBufferBlocks = 256;
constexpr Qpn kStreamQp{2};
constexpr std::uint32_t kPsnMask = 0xFF'FFFF;

std::uint16_t wrapped(std::uint32_t blocks) {
  return static_cast<std::uint16_t>(blocks & wire::flow_control::kCounterMask);
}

}  // namespace

MyAdapter::MyAdapter(const sc_core::sc_module_name& name, sim::PacketPool& packets, Guid guid,
                     BitRate drain_rate)
    : sc_module(name), packets_(packets), agent_(guid), drain_rate_(drain_rate) {
  link.bind(*this);
  SC_METHOD(tick);
  sensitive << clock.pos();
}

// The call comes early: `delay` says when the frame's first byte arrives.
tlm::tlm_sync_enum MyAdapter::nb_transport_bw(LinkFrame& frame, tlm::tlm_phase& /*phase*/,
                                              sc_core::sc_time& delay) {
  const std::uint32_t bytes = frame.packet != nullptr ? frame.packet->bytes : 0;
  arriving_.emplace(sim::time_after(delay) + kRate.data_rate().time_for(bytes), frame);
  return tlm::TLM_COMPLETED;
}

void MyAdapter::tick() {
  while (!arriving_.empty() && arriving_.begin()->first <= sim::kernel_time()) {
    receive(arriving_.extract(arriving_.begin()).mapped());
  }
  drain();
  transmit();
}

void MyAdapter::receive(const LinkFrame& frame) {
  switch (frame.kind) {
    case LinkFrame::Kind::kPoll:
      agent_.set_state(PortState::kInit);
      blocks_sent_ = send_limit_ = blocks_received_ = 0;
      put_on_wire({.kind = LinkFrame::Kind::kPollReply,
                   .offer = {width_bit(kRate.width), speed_bit(kRate.speed)}},
                  0);
      break;
    case LinkFrame::Kind::kSignalLost:
      agent_.set_state(PortState::kDown);
      break;
    case LinkFrame::Kind::kFlowControl:
      if (frame.flow_control.vl == Vl{0}) {
        send_limit_ = frame.flow_control.fccl;
        // Blocks that were lost on the way take no room.
        update_due_ |= wrapped(blocks_received_) != frame.flow_control.fctbs;
        blocks_received_ = frame.flow_control.fctbs;
      }
      break;
    case LinkFrame::Kind::kFrameStruck:
      update_due_ = true;
      break;
    case LinkFrame::Kind::kPacket:
      frame.packet->vl == kManagementVl ? answer_smp(*frame.packet) : store(*frame.packet);
      break;
    default:
      break;
  }
}

// VL15 needs no credits. The request's packet carries the response.
void MyAdapter::answer_smp(Packet& packet) {
  wire::Mad smp{};
  std::copy_n(packet.payload.get(), smp.size(), smp.begin());
  agent_.answer(smp);
  std::ranges::copy(smp, packet.payload.get());
  std::swap(packet.slid, packet.dlid);
  put_on_wire({.kind = LinkFrame::Kind::kPacket, .packet = &packet}, packet.bytes);
  update_due_ = true;  // the port may now be armed
}

void MyAdapter::store(Packet& packet) {
  if (packet.destination_qp == kStreamQp) {
    check(packet);
  }
  const std::uint32_t blocks = raw(blocks_for(packet.bytes));
  blocks_received_ += blocks;
  if (blocks_held_ + blocks > kBufferBlocks) {
    ++counters_.overruns;
  } else {
    blocks_held_ += blocks;
    buffer_.push_back(blocks);
  }
  packets_.give_back(packet);
}

void MyAdapter::check(const Packet& packet) {
  const auto fill = static_cast<std::uint8_t>(packet.psn);
  ++counters_.received;
  counters_.lost += (packet.psn - std::exchange(expected_psn_, packet.psn + 1)) & kPsnMask;
  counters_.wrong += std::ranges::count(packet.data(), fill) == kPayloadBytes ? 0 : 1;
}

void MyAdapter::drain() {
  const Picoseconds now = sim::kernel_time();
  if (!buffer_.empty() && drain_free_at_ < now + kPeriod) {
    drain_free_at_ = std::max(drain_free_at_, now) + drain_rate_.time_for(kPayloadBytes);
    blocks_held_ -= buffer_.front();
    buffer_.pop_front();
    update_due_ = true;
  }
}

// It decides on the last edge before the wire is free, so that packets follow without a gap.
void MyAdapter::transmit() {
  if (agent_.state() < PortState::kArmed || wire_free_at_ >= sim::kernel_time() + kPeriod) {
    return;
  }
  if (std::exchange(update_due_, false)) {
    const std::uint32_t limit = blocks_received_ + kBufferBlocks - blocks_held_;
    put_on_wire({.kind = LinkFrame::Kind::kFlowControl,
                 .flow_control = {Vl{0}, wrapped(blocks_sent_), wrapped(limit)}},
                wire::flow_control::kBytes);
  }
  const std::uint32_t blocks = raw(blocks_for(wire::packet_bytes(kPayloadBytes, false, false)));
  if (agent_.state() == PortState::kActive && destination_ != kNoLid &&
      wrapped(send_limit_ - blocks_sent_) >= blocks) {
    blocks_sent_ += blocks;
    Packet& packet = next_packet();
    put_on_wire({.kind = LinkFrame::Kind::kPacket, .packet = &packet}, packet.bytes);
  }
}

Packet& MyAdapter::next_packet() {
  Packet& packet = packets_.take();
  packet.dlid = destination_;
  packet.slid = lid();
  packet.opcode = wire::Opcode::kUcSendOnly;
  packet.destination_qp = kStreamQp;
  packet.psn = next_psn_++ & kPsnMask;
  packet.payload = std::make_shared<std::uint8_t[]>(kPayloadBytes);
  std::fill_n(packet.payload.get(), kPayloadBytes, static_cast<std::uint8_t>(packet.psn));
  packet.set_payload_size(kPayloadBytes);
  return packet;
}

void MyAdapter::put_on_wire(LinkFrame frame, std::uint32_t bytes) {
  const Picoseconds start = std::max(wire_free_at_, sim::kernel_time());
  wire_free_at_ = start + kRate.data_rate().time_for(bytes);
  frame.port = PortNumber{1};
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay = sim::delay_until(start);
  link->nb_transport_fw(frame, phase, delay);
}
