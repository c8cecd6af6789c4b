// What the host and firmware ask of a connection.

#include "verbena/rtl_models/nic/tcp/connection.hpp"

#include <utility>

namespace verbena::offload {

using namespace tcb;
using enum tcb::State;

void TcpConnection::finish() {
  engine_.tcbs_.write(tid_, tcb_.words);
  engine_.free_unused_pages(tid_);
  if (tcb_.has(kDelFlag)) {
    if (tcb_.state() != kTimeWait) {
      engine_.free(tid_);
    }
    return;
  }
  TcpEngine::Owner& owner = engine_.owner_;
  if (established_) {
    owner.established(tid_, established_->first, established_->second);
  }
  // Data comes before the ACK that it carries, as a Terminate must fail the write that it answers.
  if (data_arrived_) {
    owner.data_arrived(tid_);
  }
  if (acknowledged_ > 0) {
    owner.data_acknowledged(tid_, acknowledged_);
  }
  if (peer_closed_) {
    owner.peer_closed(tid_);
  }
  if (close_acknowledged_) {
    owner.close_acknowledged(tid_);
  }
  if (failure_ != OffloadStatus::kNone) {
    owner.failed(tid_, failure_, was_established_);
  }
}

void TcpConnection::listen() {
  if (tcb_.state() == kClosed) {
    tcb_.set_state(kListen);
  }
}

void TcpConnection::connect() {
  if (tcb_.state() == kClosed) {
    tcb_.set_flag(kActiveOpen);
    start_handshake(kSynSent);
  }
}

void TcpConnection::spawn(const Tcb& listener, const TcpSegment& syn) {
  const Tcb claimed = std::exchange(tcb_, listener);
  for (const Field field : {kSip, kDip, kSp, kDp, kTxMax}) {
    tcb_.set(field, claimed[field]);
  }
  take_syn(syn);
}

void TcpConnection::accept() {
  if (tcb_.state() == kListen && tcb_.has(kDp)) {
    start_handshake(kSynReceived);
  }
}

// The time limit for an ACK starts with the first sequence number that needs one.
void TcpConnection::queue(std::uint32_t length) {
  if (!tcb_.has(kSndUnaRaw)) {
    note_progress();
  }
  tcb_.extend(length);
}

void TcpConnection::start_handshake(State state) {
  tcb_.set_state(state);
  queue(1);
  send_syn();
  settle_timer();
}

// Keeps the options that both ends offer.
void TcpConnection::take_syn(const TcpSegment& syn) {
  constexpr std::uint16_t kDefaultMss = 536;
  constexpr std::uint8_t kLargestScale = 14;
  tcb_.set(kRcvNxt, (syn.sequence + 1).value);
  tcb_.set(kTMaxseg, std::min(tcb_[kTMaxseg], wire::tcp::mtu_index(syn.mss.value_or(kDefaultMss) +
                                                                   kIpAndTcpBytes)));
  tcb_.set_flag(kRecvSack, tcb_.has(kRecvSack) && syn.sack_permitted);
  tcb_.set_flag(kRecvScale, tcb_.has(kRecvScale) && syn.window_scale);
  tcb_.set(kSndScale, tcb_.has(kRecvScale) ? std::min(*syn.window_scale, kLargestScale) : 0);
  // A SYN's window is not scaled.
  tcb_.set_send_window(syn.window >> tcb_[kSndScale], syn.sequence);
  if (tcb_.has(kRecvTstmp) && syn.timestamps) {
    tcb_.set(kTRtseqRecent, syn.timestamps->value);
    tcb_.set(kTRttTsRecentAge, millisecond());
  } else {
    tcb_.set_flag(kRecvTstmp, false);
  }
}

void TcpConnection::close() {
  if (tcb_.state() == kEstablished || tcb_.state() == kCloseWait) {
    tcb_.set_state(tcb_.state() == kEstablished ? kFinWait1 : kLastAck);
    tcb_.set_flag(kCoreFin);
    queue(1);
    transmit();
  }
}

void TcpConnection::abort(bool send_reset) {
  const State state = tcb_.state();
  const bool peer_waits = state == kListen ? tcb_.has(kDp) : state >= kSynReceived;
  if (send_reset && peer_waits && state != kTimeWait) {
    TcpSegment reset{
        .tuple = tcb_.tuple(), .sequence = tcb_.snd_max(), .ack = tcb_.rcv_nxt(), .reset = true};
    if (tcb_.has(kRecvTstmp)) {
      reset.timestamps = {timestamp(), tcb_[kTRtseqRecent]};
    }
    engine_.emit(engine_.next_hop(tcb_), reset);
  }
  // In CLOSED it counts a FIN, so that what is still on the card keeps its numbers.
  if (!tcb_.peer_has_closed()) {
    tcb_.set(kRcvNxt, tcb_[kRcvNxt] + 1);
  }
  enter_closed();
}

void TcpConnection::release() {
  if (tcb_.state() != kTimeWait) {
    abort(true);
  }
  tcb_.set_flag(kDelFlag);
}

void TcpConnection::fail(OffloadStatus status, bool send_reset) {
  failure_ = status;
  was_established_ = tcb_.is_synchronized();
  data_arrived_ = tcb_.readable() > 0;
  abort(send_reset);
}

void TcpConnection::enter_closed() {
  tcb_.set_state(kClosed);
  tcb_.set_flag(kTimer, false);
  tcb_.set_flag(kDackTimer, false);
  engine_.timers_.stop(tid_, Timer::kMain);
}

// On a long path it must outlast the peer's retransmission of its FIN.
void TcpConnection::enter_time_wait() {
  tcb_.set_state(kTimeWait);
  tcb_.set_flag(kTimer, false);
  engine_.timers_.start(tid_, Timer::kMain, std::max(engine_.timing_.time_wait, timeout() * 4));
}

void TcpConnection::reconsider() {
  // All else relies on SND.UNA <= SND.NXT <= SND.MAX.
  tcb_.set(kSndNxtRaw, std::min(tcb_[kSndNxtRaw], tcb_[kSndUnaRaw]));
  tcb_.set(kSndMaxRaw, std::min(tcb_[kSndMaxRaw], tcb_[kSndNxtRaw]));
  ack_now_ = tcb_.has(kDackTimer) && !tcb_.has(kDack);
  if (tcb_.is_synchronized() && !tcb_.has(kTimer) && tcb_.state() != kTimeWait) {
    engine_.timers_.stop(tid_, Timer::kMain);
  }
  transmit();
}

bool TcpConnection::send(wire::ConstBytes data, Boundary boundary) {
  if ((tcb_.state() != kEstablished && tcb_.state() != kCloseWait) ||
      tcb_[kSndUnaRaw] + data.size() > TcpEngine::kMostUnacknowledged) {
    return false;
  }
  TcpEngine::Pages& pages = engine_.pages(tid_);
  pages.to_send.store(tcb_[kSndUnaRaw], data);
  queue(static_cast<std::uint32_t>(data.size()));
  tcb_.set_flag(kCoreMore, boundary == Boundary::kMore);
  tcb_.set_flag(kCorePush, boundary != Boundary::kMore);
  if (boundary == Boundary::kRecord && !data.empty()) {
    pages.record_ends.push_back(tcb_.tx_max());
  }
  transmit();
  return true;
}

void TcpConnection::take(wire::Bytes data) {
  const auto size = static_cast<std::uint32_t>(data.size());
  ByteRing& received = engine_.pages(tid_).received;
  received.load(0, data);
  received.advance(size);
  tcb_.subtract(kRxHdrOffset, size);
  if (tcb_.readable() == 0) {
    // Between two pushes its room would only be made again.
    if (tcb_.has(kRcvCoalesceLastPsh) && !tcb_.has(kRxFrag0Len)) {
      received.free();
    }
    tcb_.set_flag(kRcvCoalesceLastPsh, false);
  }
  if (tcb_.has(kRxFlowControlDisable)) {
    return_credits(size, false);
  }
}

// The peer may be waiting, so it hears at once of a window that has doubled or fits a segment
// again.
void TcpConnection::return_credits(std::uint32_t bytes, bool force_ack) {
  const std::uint32_t before = tcb_[kRcvWnd];
  tcb_.add(kRcvWnd, bytes);
  const bool opens = (bytes > 0 && bytes >= before) || (before < mss() && tcb_[kRcvWnd] >= mss());
  ack_now_ = (force_ack || opens) && !tcb_.peer_has_closed();
  if (ack_now_) {
    transmit();
  }
}

}  // namespace verbena::offload
