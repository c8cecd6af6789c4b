// What a connection sends, and when.

#include "verbena/rtl_models/nic/tcp/connection.hpp"
#include "verbena/rtl_models/nic/tcp/fragments.hpp"

namespace verbena::offload {

using namespace tcb;
using enum tcb::State;

namespace {

// Far below the two hours of RFC 1122, since a model runs for minutes.
constexpr std::uint32_t kKeepaliveMilliseconds = 1000;
constexpr unsigned kKeepaliveProbes = 9;
// R2 of RFC 9293, 3.8.3.
constexpr Picoseconds kTransmitTimeLimit = milliseconds(100'000);
constexpr Picoseconds kConnectTimeLimit = milliseconds(180'000);
constexpr Picoseconds kFinWait2Time = milliseconds(60'000);

}  // namespace

// Any segment but a first SYN acknowledges all that has come.
TcpSegment TcpConnection::blank_segment(Sequence sequence) {
  const std::uint32_t scale = tcb_.has(kRecvScale) ? tcb_[kRcvScale] : 0;
  TcpSegment segment{.tuple = tcb_.tuple(),
                     .sequence = sequence,
                     .ack = tcb_.rcv_nxt(),
                     .window = std::min<std::uint32_t>(tcb_[kRcvWnd] >> scale, UINT16_MAX),
                     .dscp = static_cast<std::uint8_t>(tcb_[kTos])};
  if (tcb_.has(kRecvTstmp)) {
    segment.timestamps = {timestamp(), tcb_[kTRtseqRecent]};
  }
  tcb_.set(kTsLastAckSentRaw, 0);
  tcb_.set_flag(kDackTimer, false);
  engine_.timers_.stop(tid_, Timer::kDelayedAck);
  ack_now_ = false;
  return segment;
}

void TcpConnection::send_syn() {
  TcpSegment syn = blank_segment(tcb_.snd_una());
  syn.syn = true;
  syn.window = std::min<std::uint32_t>(tcb_[kRcvWnd], UINT16_MAX);
  syn.mss = mss() + (tcb_.has(kRecvTstmp) ? kTimestampBytes : 0);
  syn.sack_permitted = tcb_.has(kRecvSack);
  if (tcb_.has(kRecvScale)) {
    syn.window_scale = tcb_[kRcvScale];
  }
  if (tcb_.state() == kSynSent) {
    syn.ack.reset();
  }
  tcb_.set(kSndNxtRaw, 0);
  tcb_.set(kSndMaxRaw, 0);
  engine_.emit(engine_.next_hop(tcb_), syn);
}

// The range that has just grown comes first (RFC 2018).
void TcpConnection::send_ack(Sequence sequence) {
  TcpSegment ack = blank_segment(sequence);
  if (tcb_.has(kRecvSack) && tcb_.has(kRxFrag0Len)) {
    const Fragments fragments(tcb_);
    for (const bool latest : {true, false}) {
      for (const auto [start, end] : fragments.ranges()) {
        if (latest == (latest_fragment_ >= start && latest_fragment_ < end) &&
            ack.sack_blocks < ack.sack.size()) {
          ack.sack[ack.sack_blocks++] = {tcb_.rcv_nxt() + start, tcb_.rcv_nxt() + end};
        }
      }
    }
  }
  engine_.emit(engine_.next_hop(tcb_), ack);
}

void TcpConnection::transmit() {
  if (tcb_.state() == kSynReceived && ack_now_) {
    send_ack(tcb_.snd_max());
  }
  if (!tcb_.is_synchronized()) {
    return;
  }
  // A sender counts only bare ACKs as duplicates.
  if (ack_now_ && tcb_.has(kRxFrag0Len)) {
    send_ack(tcb_.snd_max());
  }
  while (transmit_next(false)) {
  }
  if (ack_now_) {
    send_ack(tcb_.snd_max());
  }
  settle_timer();
}

// How much payload the segment that starts there could have. It is whole if no more would join it.
std::uint32_t TcpConnection::segment_at(Sequence sequence, bool& is_whole) const {
  const std::uint32_t rest = tcb_.tx_max() - sequence - (tcb_.has(kCoreFin) ? 1 : 0);
  const std::vector<Sequence>& ends = engine_.pages(tid_).record_ends;
  const auto end = std::upper_bound(ends.begin(), ends.end(), sequence);
  is_whole = rest >= mss() || end != ends.end() || tcb_.has(kCoreFin);
  return std::min({rest, mss(), end != ends.end() ? *end - sequence : rest});
}

// For a segment that the window would cut to `bytes`: the sender's silly window avoidance of
// RFC 9293, 3.8.6.2.1. If it waits with nothing in flight, the main timer sends it.
bool TcpConnection::is_worth_sending(std::uint32_t bytes) const {
  return tcb_.has(kSswsDisabled) ||
         (tcb_.snd_nxt() == tcb_.snd_una() &&
          (tcb_.in_flight() > 0 || bytes >= tcb_.largest_send_window() / 2));
}

bool TcpConnection::transmit_next(bool despite_length) {
  if (!tcb_.has(kSndNxtRaw) || tcb_.has(kModSchd)) {
    return false;
  }
  const Sequence next = tcb_.snd_nxt();
  const std::uint32_t sent = next - tcb_.snd_una();
  const std::uint32_t window = std::min(tcb_.send_window(), congestion_window());
  bool is_whole = false;
  const std::uint32_t wanted = segment_at(next, is_whole);
  const std::uint32_t bytes = std::min(wanted, window - std::min(window, sent));
  if (bytes == 0 && wanted > 0) {
    return false;
  }
  const bool is_silly = bytes < wanted && !is_worth_sending(bytes);
  const bool may_grow = !is_whole && next >= tcb_.snd_max() &&
                        (tcb_.has(kCoreMore) || (tcb_.has(kNagle) && sent > 0));
  if (((is_silly || may_grow) && !despite_length) || !engine_.may_transmit(tid_, tcb_)) {
    return false;
  }
  if (tcb_.in_flight() == 0) {
    tcb_.set(kTRxtshift, 0);
    tcb_.set(kTDupacks, 0);
    note_progress();
    restart_timer();
  }
  send_data(next, bytes);
  pace(bytes);
  return true;
}

void TcpConnection::send_data(Sequence sequence, std::uint32_t bytes) {
  TcpSegment segment = blank_segment(sequence);
  engine_.payload_.resize(bytes);
  engine_.pages(tid_).to_send.load(sequence - tcb_.snd_una(), engine_.payload_);
  segment.payload = engine_.payload_;
  segment.fin = tcb_.has(kCoreFin) && sequence + bytes + 1 == tcb_.tx_max();
  const Sequence end = sequence + segment.length();
  segment.push = bytes > 0 && end == tcb_.tx_max() && tcb_.has(kCorePush);
  engine_.emit(engine_.next_hop(tcb_), segment);

  // Without timestamps one segment is timed, and none that is sent again (Karn).
  if (!tcb_.has(kRecvTstmp) && sequence < tcb_.snd_max()) {
    tcb_.set(kTRttTsRecentAge, 0);
  } else if (!tcb_.has(kRecvTstmp) && !tcb_.has(kTRttTsRecentAge)) {
    tcb_.set(kTRttTsRecentAge, ticks() + 1);
    tcb_.set(kTRtseqRecent, end.value);
  }
  tcb_.set_sequence(kSndNxtRaw, std::max(end, tcb_.snd_nxt()));
  tcb_.set_sequence(kSndMaxRaw, std::max(end, tcb_.snd_max()));
}

void TcpConnection::retransmit_first() {
  if (bool is_whole = false; tcb_.has(kSndUnaRaw)) {
    send_data(tcb_.snd_una(), std::min(segment_at(tcb_.snd_una(), is_whole), tcb_.in_flight()));
  }
}

void TcpConnection::pace(std::uint32_t bytes) {
  const Picoseconds tick = engine_.timing_.tick;
  if (tcb_.has(kTxPaceFixed) || tcb_.has(kTxPaceAuto)) {
    const Picoseconds share{tick.count * (tcb_[kTSrtt] << tcb_[kRttScale]) / 16 * bytes /
                            congestion_window()};
    tcb_.set_flag(kModSchd);
    engine_.timers_.start(tid_, Timer::kPace, tcb_.has(kTxPaceFixed) ? tick : share);
  }
}

// TIMER is set while anything is unacknowledged. At other times the main timer watches for
// idleness.
void TcpConnection::settle_timer() {
  TimerQueues& timers = engine_.timers_;
  if (tcb_.has(kSndUnaRaw)) {
    if (!tcb_.has(kTimer) || !timers.is_running(tid_, Timer::kMain)) {
      tcb_.set_flag(kTimer);
      timers.start(tid_, Timer::kMain, timeout());
    }
  } else if (timers.is_running(tid_, Timer::kMain)) {
    return;
  } else if (tcb_.state() == kTimeWait) {
    enter_time_wait();
  } else if (tcb_.state() == kFinWait2 && !tcb_.has(kHalfClose)) {
    timers.start(tid_, Timer::kMain, kFinWait2Time);
  } else if (tcb_.has(kKeepalive)) {
    timers.start(tid_, Timer::kMain, milliseconds(kKeepaliveMilliseconds));
  }
}

void TcpConnection::expire(Timer timer) {
  if (timer == Timer::kMain) {
    expire_main();
  } else if (timer == Timer::kDelayedAck) {
    ack_now_ = tcb_.has(kDackTimer);
  } else if (timer == Timer::kCoalesce) {
    data_arrived_ = tcb_.readable() > 0;
  } else if (timer == Timer::kPace) {
    tcb_.set_flag(kModSchd, false);
  } else if (timer == Timer::kIdle && !tcb_.has(kSndUnaRaw)) {
    tcb_.set(kSndCwnd, std::min(tcb_[kSndCwnd], initial_window()));  // RFC 5681, 4.1
  }
  transmit();
}

void TcpConnection::expire_main() {
  restart_timer();
  if (tcb_.state() == kTimeWait) {
    enter_closed();
  } else if (tcb_.state() < kSynSent) {
    return;
  } else if (!tcb_.has(kSndUnaRaw)) {
    keep_alive();
  } else if (tcb_.is_synchronized() && tcb_.send_window() == 0) {
    // What was sent beyond a window that has shrunk goes again when it opens.
    tcb_.set(kSndNxtRaw, tcb_[kSndUnaRaw]);
    tcb_.add(kTRxtshift, 1);
    probe(OffloadStatus::kPersistTimeout, tcb_[kMaxRt]);
  } else if (tcb_.in_flight() > 0) {
    retransmission_timeout();
  } else {
    transmit_next(true);
  }
}

bool TcpConnection::is_out_of_tries(std::uint32_t tries, std::uint32_t most) const {
  constexpr std::uint32_t kLeastTries = 3;  // for probes that had backed off before the peer died
  if (most != kRetransmitUntilTimeLimit) {
    return tries >= most;
  }
  return tries >= kLeastTries &&
         time_without_progress() >
             (tcb_.is_synchronized() ? kTransmitTimeLimit : kConnectTimeLimit);
}

void TcpConnection::retransmission_timeout() {
  if (is_out_of_tries(tcb_[kTRxtshift], tcb_[kMaxRt])) {
    return fail(tcb_.is_synchronized() ? OffloadStatus::kTransmitTimeout
                                       : OffloadStatus::kConnectTimeout);
  }
  const bool first = !tcb_.has(kTRxtshift);
  tcb_.add(kTRxtshift, 1);
  if (!tcb_.is_synchronized()) {
    send_syn();
    return settle_timer();
  }
  if (first) {
    note_loss();
  }
  start_over();
}

// A number that the peer has had already draws an ACK.
void TcpConnection::probe(OffloadStatus if_unanswered, unsigned most) {
  if (is_out_of_tries(tcb_[kTDupacks], most)) {
    return fail(if_unanswered, true);
  }
  tcb_.add(kTDupacks, 1);
  send_ack(tcb_.snd_una() - 1);
}

void TcpConnection::keep_alive() {
  const Picoseconds idle = time_without_progress();
  const bool waits_for_fin = tcb_.state() == kFinWait2 && !tcb_.has(kHalfClose);
  const Picoseconds limit = waits_for_fin ? kFinWait2Time : milliseconds(kKeepaliveMilliseconds);
  if (!waits_for_fin && !tcb_.has(kKeepalive)) {
    return;
  }
  if (idle < limit) {
    engine_.timers_.start(tid_, Timer::kMain, limit - idle);
  } else if (waits_for_fin) {
    fail(OffloadStatus::kFinWait2Timeout);
  } else {
    probe(OffloadStatus::kKeepaliveTimeout, kKeepaliveProbes);
  }
}

}  // namespace verbena::offload
