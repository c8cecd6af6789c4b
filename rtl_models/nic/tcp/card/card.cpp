#include "verbena/rtl_models/nic/tcp/card/card.hpp"

namespace verbena::offload {

namespace cpl = wire::cpl;
using Kind = FirmwareWindow::Kind;

Card::Card(sim::Calendar& calendar, std::unique_ptr<blocks::TcbMemory> tcbs, Uplink& uplink,
           pcie::Function& function, const CardSetup& setup, std::function<void()> inbox_changed)
    : tcbs_(std::move(tcbs)),
      uplink_(uplink),
      tcp_(calendar, *tcbs_, uplink, *this, setup.timing, setup.seed),
      host_(function, *this),
      placement_(tcp_, host_, function.dma()),
      window_(tcp_, host_, uplink, *this, std::move(inbox_changed)) {
  uplink.set_client(*this);
}

void Card::reset() {
  for (const Tid tid : tcp_.in_use()) {
    unbind(tid);
  }
  tcp_.reset();
  uplink_.configure({});
  host_.reset();
  placement_.reset();
  window_.reset();
}

void Card::terminated(Tid tid, std::uint32_t control, bool sent) {
  const wire::Bytes message =
      host_.respond(cpl::Opcode::kRdmaTerminate, tid, cpl::rdma_terminate::kBytes);
  cpl::rdma_terminate::kSent.set(message, sent);
  cpl::rdma_terminate::kControl.set(message, control);
}

void Card::fail(Tid tid, OffloadStatus status) {
  if (const Tcb block = tcp_.read(tid); block.state() != tcb::State::kClosed) {
    tcp_.abort(tid, true);
    failed(tid, status, block.is_synchronized());
  }
}

void Card::syn_arrived(Tid tid, LinkAddress from, const TcpSegment& syn) {
  window_.raise({.kind = Kind::kSyn,
                 .tid = tid,
                 .receive_start = syn.sequence,
                 .syn = {syn.mss.value_or(0), syn.window_scale.value_or(0), syn.sack_permitted,
                         syn.timestamps.has_value()},
                 .from = from});
}

void Card::established(Tid tid, Sequence send_start, Sequence receive_start) {
  window_.raise({.kind = Kind::kEstablished,
                 .tid = tid,
                 .send_start = send_start,
                 .receive_start = receive_start});
}

void Card::data_arrived(Tid tid) {
  const Tcb block = tcp_.read(tid);
  if (block.readable() == 0 || block.has(tcb::kRxQuiesce)) {
    return;
  }
  if (block.overlay() == tcb::Overlay::kRdma) {
    if (upper_ != nullptr) {
      upper_->data_arrived(tid);
    }
  } else if (block.overlay() != tcb::Overlay::kDdp || block.has(tcb::kDdpOff)) {
    hand_over(tid, block);
  } else if (!placement_.place(tid)) {
    fail(tid, OffloadStatus::kGeneralError);
  }
}

void Card::hand_over(Tid tid, const Tcb& block) {
  using namespace cpl::rx_data;
  for (std::uint32_t done = 0; done < block.readable();) {
    const std::uint32_t size = std::min(block.readable() - done, host_.largest_payload());
    const wire::Bytes message = host_.respond(cpl::Opcode::kRxData, tid, kBytes + size, size);
    kLength.set(message, size);
    kSequence.set(message, (block.next_to_read() + done).value);
    done += size;
    kPush.set(message, done == block.readable() && block.has(tcb::kRcvCoalesceLastPsh));
    tcp_.take(tid, message.subspan(kBytes));
  }
}

void Card::data_acknowledged(Tid tid, std::uint32_t bytes) {
  using namespace cpl::tx_dma_ack;
  const Tcb block = tcp_.read(tid);
  if (block.overlay() == tcb::Overlay::kRdma) {
    if (upper_ != nullptr) {
      upper_->data_acknowledged(tid);
    }
    return;
  }
  while (bytes > 0) {
    const std::uint32_t credits = std::min<std::uint32_t>(bytes, UINT16_MAX);
    const wire::Bytes message = host_.respond(cpl::Opcode::kTxDmaAck, tid, kBytes);
    kCredits.set(message, credits);
    kSndNxt.set(message, block.snd_nxt().value);
    kSndUna.set(message, block.snd_una().value);
    bytes -= credits;
  }
}

void Card::peer_closed(Tid tid) {
  data_arrived(tid);
  const Tcb block = tcp_.read(tid);
  const bool is_rdma = block.overlay() == tcb::Overlay::kRdma;
  if (is_rdma && upper_ != nullptr) {
    upper_->peer_closed(tid);
  }
  if (is_rdma || block.readable() == 0) {
    window_.raise({.kind = Kind::kPeerClosed, .tid = tid});
  }
}

void Card::close_acknowledged(Tid tid) {
  window_.raise({.kind = Kind::kCloseAcknowledged, .tid = tid});
}

void Card::failed(Tid tid, OffloadStatus status, bool was_established) {
  unbind(tid);
  window_.raise(
      {.kind = Kind::kFailed, .tid = tid, .status = status, .was_established = was_established});
}

void Card::packet_arrived(LinkAddress from, EtherType type, wire::ConstBytes packet,
                          Picoseconds latency) {
  if (type == EtherType::kIpv4) {
    if (observer_) {
      observer_(packet, latency);
    }
    tcp_.receive(from, packet);
  } else if (type == EtherType::kArp && !host_.is_full()) {
    using namespace cpl::rx_pkt;
    const wire::Bytes message = host_.respond(cpl::Opcode::kRxPkt, {}, kBytes + packet.size());
    kFrom.set(message, from);
    kType.set(message, type);
    std::ranges::copy(packet, message.subspan(kBytes).begin());
  }
}

bool Card::serve(wire::ConstBytes request) {
  using cpl::wr::Op;
  if (request.size() < cpl::wr::kBytesWithCpl) {
    return false;
  }
  switch (cpl::wr::kOp.get(request)) {
    case Op::kTxData:
      return send_data(request);
    case Op::kBypass:
      return placement_.write_pods(request);
    case Op::kForward:
      return cpl::wr::kOpcode.get(request) == cpl::Opcode::kRxDataAck
                 ? return_credits(request)
                 : cpl::wr::kOpcode.get(request) == cpl::Opcode::kTxPkt && send_packet(request);
    default:
      return false;
  }
}

bool Card::is_claimed(std::uint32_t id) const {
  return id < cpl::kTids && tcp_.is_claimed(static_cast<Tid>(id));
}

bool Card::send_data(wire::ConstBytes request) {
  using namespace cpl::tx_data;
  if (request.size() < kBytes || kLength.get(request) != request.size() - kBytes ||
      !is_claimed(cpl::wr::kTid.get(request))) {
    return false;
  }
  const auto tid = static_cast<Tid>(cpl::wr::kTid.get(request));
  const bool sent = tcp_.send(tid, request.subspan(kBytes),
                              kMore.get(request) ? Boundary::kMore : Boundary::kPush);
  const Tcb block = tcp_.read(tid);
  if (!sent) {
    // The host may not yet have heard that the connection failed.
    return block.state() == tcb::State::kClosed;
  }
  // An MPA reply follows RDMA_INIT, and the FPDUs begin after it.
  if (block.overlay() == tcb::Overlay::kRdma) {
    tcp_.set_field(tid, tcb::kIssUlp, block.tx_max().value);
  }
  if (kClose.get(request)) {
    tcp_.close(tid);
  }
  return true;
}

bool Card::return_credits(wire::ConstBytes request) {
  using namespace cpl::rx_data_ack;
  if (request.size() < kBytes || !is_claimed(cpl::wr::kId.get(request))) {
    return false;
  }
  const auto tid = static_cast<Tid>(cpl::wr::kId.get(request));
  if (kChangeDelayedAck.get(request)) {
    tcp_.update(tid, tcb::kDack.becomes(kDelayedAckMode.get(request) != 0 ? 1 : 0));
  }
  tcp_.return_credits(tid, kCredits.get(request), kForceAck.get(request));
  return true;
}

bool Card::send_packet(wire::ConstBytes request) {
  using namespace cpl::tx_pkt;
  if (request.size() <= kBytes || request.size() - kBytes > uplink_.mtu()) {
    return false;
  }
  uplink_.send(kTo.get(request), kType.get(request), request.subspan(kBytes));
  return true;
}

// A new buffer, or the end of RX_QUIESCE, lets waiting data go, and the FIN that waited behind it.
void Card::update(Tid tid, const tcb::Update& update) {
  tcp_.update(tid, update);
  const Tcb before = tcp_.read(tid);
  if (before.readable() == 0) {
    return;
  }
  if (before.peer_has_closed() && before.overlay() != tcb::Overlay::kRdma) {
    peer_closed(tid);
  } else {
    data_arrived(tid);
  }
}

bool Card::bind(Tid tid, const UpperLayer::Binding& binding) {
  return upper_ != nullptr && upper_->bind(tid, binding);
}

void Card::unbind(Tid tid) {
  if (upper_ != nullptr) {
    upper_->unbind(tid);
  }
}

}  // namespace verbena::offload
