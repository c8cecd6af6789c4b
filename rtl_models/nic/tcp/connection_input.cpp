// A segment arrives: RFC 9293 3.10.7, with the checks of RFC 5961 and RFC 7323.

#include "verbena/rtl_models/nic/tcp/connection.hpp"
#include "verbena/rtl_models/nic/tcp/fragments.hpp"

namespace verbena::offload {

using namespace tcb;
using enum tcb::State;

void TcpConnection::receive(LinkAddress from, TcpSegment segment) {
  if (tcb_.state() == kClosed) {
    return engine_.refuse(from, segment);
  }
  if (tcb_.state() == kListen) {
    // The host has yet to decide on its SYN.
    if (segment.reset && segment.sequence == tcb_.rcv_nxt()) {
      fail(OffloadStatus::kReset);
    }
    return;
  }
  if (tcb_.state() == kSynSent) {
    return receive_in_syn_sent(from, segment);
  }
  // The peer's SYN again: alone, or with an ACK after both ends have connected at once.
  if (tcb_.state() == kSynReceived && segment.syn && segment.sequence + 1 == tcb_.rcv_nxt()) {
    if (!segment.ack) {
      return send_syn();
    }
    segment.syn = false;
    segment.sequence = segment.sequence + 1;
    segment.window >>= tcb_[kSndScale];
  }
  if (admit(segment)) {
    if (tcb_.state() == kSynReceived && *segment.ack != tcb_.snd_max()) {
      return engine_.refuse(from, segment);
    }
    if (tcb_.state() == kSynReceived) {
      become_established(segment);
    }
    if (take_ack(segment)) {
      take_payload(segment);
    }
  }
  transmit();
}

void TcpConnection::receive_in_syn_sent(LinkAddress from, const TcpSegment& segment) {
  if (segment.ack && *segment.ack != tcb_.snd_max()) {
    return engine_.refuse(from, segment);
  }
  if (segment.reset && segment.ack) {
    return fail(OffloadStatus::kReset);
  }
  if (segment.reset || !segment.syn) {
    return;
  }
  if (segment.malformed) {
    engine_.refuse(from, segment);
    return fail(OffloadStatus::kBadSyn);
  }
  take_syn(segment);
  if (!segment.ack) {
    tcb_.set_state(kSynReceived);
    return send_syn();
  }
  become_established(segment);
  ack_now_ = true;
  transmit();
}

// True if its ACK and its payload are to be looked at.
bool TcpConnection::admit(const TcpSegment& segment) {
  const Sequence next = tcb_.rcv_nxt();
  // As in Linux, the window's far edge counts as inside, so that a full one still takes ACKs.
  const bool in_window = segment.sequence + segment.length() >= next &&
                         segment.sequence <= next + tcb_[kRcvWnd] &&
                         (segment.length() == 0 || segment.sequence + segment.length() != next);
  if (segment.reset) {
    if (segment.sequence != next) {
      ack_now_ = in_window;
    } else if (tcb_.state() != kTimeWait) {  // RFC 1337
      fail(OffloadStatus::kReset);
    }
    return false;
  }
  if (!in_window || segment.syn || is_old_by_timestamp(segment)) {
    if (tcb_.state() == kTimeWait && segment.fin) {
      enter_time_wait();
    }
    answer_unacceptable(segment);
    return false;
  }
  if (segment.malformed && tcb_.state() != kTimeWait) {
    fail(OffloadStatus::kGeneralError, true);
    return false;
  }
  if (!tcb_.has(kSndUnaRaw)) {
    note_progress();
  }
  if (tcb_.has(kRecvTstmp) && segment.timestamps &&
      segment.sequence <= next - tcb_[kTsLastAckSentRaw] &&
      Sequence{segment.timestamps->value} >= Sequence{tcb_[kTRtseqRecent]}) {
    tcb_.set(kTRtseqRecent, segment.timestamps->value);
    tcb_.set(kTRttTsRecentAge, millisecond());
  }
  return segment.ack.has_value();
}

// Two ends that disagree about their numbers would otherwise trade ACKs without end (RFC 5961, 7).
// Probes come further apart than the quiet lasts.
void TcpConnection::answer_unacceptable(const TcpSegment& segment) {
  if (segment.length() > 0) {
    ack_now_ = true;
  } else if (!engine_.timers_.is_running(tid_, Timer::kQuiet)) {
    ack_now_ = true;
    engine_.timers_.start(tid_, Timer::kQuiet, {engine_.timing_.least_rto.count / 2});
  }
}

// PAWS. A timestamp holds only while the fastest clock, a fabric's, cannot have gone half round.
bool TcpConnection::is_old_by_timestamp(const TcpSegment& segment) const {
  constexpr std::uint32_t kLifeInMilliseconds = 5 * 60 * 60 * 1000;
  // A segment that was merely overtaken is of use, and is at most a timeout old.
  const auto slack =
      static_cast<std::uint32_t>(engine_.timing_.least_rto.count / engine_.timing_.tick.count);
  return tcb_.has(kRecvTstmp) && segment.timestamps &&
         Sequence{segment.timestamps->value} + slack < Sequence{tcb_[kTRtseqRecent]} &&
         millisecond() - tcb_[kTRttTsRecentAge] < kLifeInMilliseconds;
}

void TcpConnection::become_established(const TcpSegment& segment) {
  note_progress();
  tcb_.set(kSndCwnd, tcb_.has(kTRxtshift) ? mss() : initial_window());
  measure_round_trip(segment);
  tcb_.set(kSndSsthresh, kSndSsthresh.largest());
  if (!segment.syn) {
    tcb_.set_send_window(segment.window, segment.sequence);
  }
  for (const Field distance : {kSndUnaRaw, kSndNxtRaw, kSndMaxRaw}) {
    tcb_.set(distance, 0);
  }
  tcb_.set_state(kEstablished);
  restart_timer();
  engine_.timers_.stop(tid_, Timer::kMain);
  established_ = {tcb_.tx_max(), tcb_.rcv_nxt()};
}

// False if the rest of the segment is to be dropped.
bool TcpConnection::take_ack(const TcpSegment& segment) {
  const Sequence ack = *segment.ack;
  // RFC 5961, 5.2: SND.UNA - MAX.SND.WND <= SEG.ACK <= SND.NXT.
  if (tcb_.snd_max() - ack > tcb_.in_flight() + tcb_.largest_send_window()) {
    answer_unacceptable(segment);
    return false;
  }
  if (ack > tcb_.snd_una()) {
    take_window(segment);
    advance_una(segment);
  } else if (ack == tcb_.snd_una()) {
    const bool answers_probe = tcb_.in_flight() == 0 || !tcb_.has(kRcvAdv) || segment.window == 0;
    const bool is_duplicate = is_duplicate_ack(segment);
    // RFC 9293, 3.10.7.4. SND.WL2 is never past SND.UNA, so only SND.WL1 can rule a window out.
    if (segment.sequence >= tcb_.snd_wl1()) {
      take_window(segment);
    }
    if (answers_probe) {
      tcb_.set(kTDupacks, 0);
      note_progress();
    } else if (is_duplicate) {
      duplicate_ack();
    }
  }
  return tcb_.state() != kClosed;
}

// RFC 5681, 2: it has no payload, and either the same window or new SACK information. Linux needs
// the second case, as its window grows while its duplicates come. The TCB keeps no SACK blocks, so
// they count as new if they cover more segments than the duplicates so far.
bool TcpConnection::is_duplicate_ack(const TcpSegment& segment) const {
  std::uint64_t sacked = 0;
  for (const auto& [start, end] : std::span(segment.sack).first(segment.sack_blocks)) {
    if (tcb_.has(kRecvSack) && start > tcb_.snd_una() && end > start && end <= tcb_.snd_max()) {
      sacked += end - start;
    }
  }
  return segment.length() == 0 &&
         (segment.window == tcb_[kRcvAdv] || sacked > std::uint64_t{tcb_[kTDupacks]} * mss());
}

// As in Linux, a new ACK brings its window whatever its sequence number: the window counts from
// SND.UNA, so the old one would reach too far.
void TcpConnection::take_window(const TcpSegment& segment) {
  // The probes of a closed window were no retransmissions.
  if (!tcb_.has(kRcvAdv) && segment.window > 0) {
    tcb_.set(kTRxtshift, 0);
    restart_timer();
  }
  tcb_.set_send_window(segment.window, std::max(tcb_.snd_wl1(), segment.sequence));
}

void TcpConnection::advance_una(const TcpSegment& segment) {
  const Sequence ack = *segment.ack;
  const std::uint32_t length = ack - tcb_.snd_una();
  const bool covers_fin = tcb_.has(kCoreFin) && ack == tcb_.tx_max();
  acknowledged_ = length - (covers_fin ? 1 : 0);
  note_progress();
  measure_round_trip(segment);
  tcb_.set_sequence(kSndUnaRaw, ack);
  tcb_.set_sequence(kSndNxtRaw, std::max(ack, tcb_.snd_nxt()));

  TcpEngine::Pages& pages = engine_.pages(tid_);
  pages.to_send.advance(acknowledged_);
  std::vector<Sequence>& ends = pages.record_ends;
  ends.erase(ends.begin(), std::upper_bound(ends.begin(), ends.end(), ack));
  if (ack == tcb_.tx_max()) {
    pages.to_send.free();
  }
  restart_timer();
  engine_.timers_.stop(tid_, Timer::kMain);
  open_window(length);
  if (!tcb_.has(kSndUnaRaw) && tcb_[kSndCwnd] > initial_window()) {
    engine_.timers_.start(tid_, Timer::kIdle, timeout());
  }
  if (covers_fin) {
    our_fin_acknowledged();
  }
}

void TcpConnection::our_fin_acknowledged() {
  close_acknowledged_ = true;
  if (tcb_.state() == kFinWait1) {
    tcb_.set_state(kFinWait2);
  } else if (tcb_.state() == kClosing) {
    enter_time_wait();
  } else {
    enter_closed();
  }
}

void TcpConnection::take_payload(TcpSegment segment) {
  if (segment.length() == 0) {
    return;
  }
  const Sequence next = tcb_.rcv_nxt();
  if (tcb_.peer_has_closed()) {
    ack_now_ = true;
    return;
  }
  if (segment.sequence < next) {
    segment.payload = segment.payload.subspan(next - segment.sequence);
    segment.sequence = next;
    ack_now_ = true;
  }
  const std::uint32_t offset = segment.sequence - next;
  const std::uint32_t window = std::min(tcb_[kRcvWnd], kRxHdrOffset.largest() - tcb_.readable());
  if (const std::uint32_t room = window - std::min(window, offset); segment.payload.size() > room) {
    segment.payload = segment.payload.first(room);
    segment.fin = false;
    ack_now_ = true;
  }
  if (offset > 0) {
    take_out_of_order(segment, offset);
  } else {
    take_in_order(segment);
  }
}

void TcpConnection::take_out_of_order(const TcpSegment& segment, std::uint32_t offset) {
  ack_now_ = true;
  Fragments fragments(tcb_);
  const std::uint32_t end = offset + static_cast<std::uint32_t>(segment.payload.size());
  if (end > offset && fragments.add({offset, end})) {
    engine_.pages(tid_).received.store(tcb_.readable() + offset, segment.payload);
    fragments.store(tcb_);
    latest_fragment_ = offset;
    tcb_.set_flag(kRcvCoalesceLastPsh, tcb_.has(kRcvCoalesceLastPsh) || segment.push);
  }
  if (segment.fin && !fragments.ranges().empty() && fragments.ranges().back().end == end) {
    tcb_.set_flag(kPeerFinHeld);
  }
}

void TcpConnection::take_in_order(const TcpSegment& segment) {
  auto bytes = static_cast<std::uint32_t>(segment.payload.size());
  bool fin = segment.fin;
  if (bytes > 0) {
    engine_.pages(tid_).received.store(tcb_.readable(), segment.payload);
    if (tcb_.has(kRxFrag0Len)) {
      Fragments fragments(tcb_);
      bytes = fragments.advance(bytes);
      fragments.store(tcb_);
      fin = fin || (tcb_.has(kPeerFinHeld) && fragments.ranges().empty());
      ack_now_ = true;
    }
    tcb_.set(kRcvNxt, tcb_[kRcvNxt] + bytes);
    tcb_.add(kTsLastAckSentRaw, bytes);
    tcb_.add(kRxHdrOffset, bytes);
    tcb_.subtract(kRcvWnd, bytes);
    tcb_.set_flag(kRcvCoalesceLastPsh, tcb_.has(kRcvCoalesceLastPsh) || segment.push);
    delay_ack();
    coalesce();
  }
  if (fin) {
    take_fin();
  }
}

void TcpConnection::take_fin() {
  tcb_.set(kRcvNxt, tcb_[kRcvNxt] + 1);
  tcb_.set_flag(kPeerFinHeld, false);
  ack_now_ = peer_closed_ = true;
  data_arrived_ = tcb_.readable() > 0;
  if (tcb_.state() == kFinWait2) {
    enter_time_wait();
  } else {
    tcb_.set_state(tcb_.state() == kEstablished ? kCloseWait : kClosing);
  }
}

void TcpConnection::delay_ack() {
  const std::uint32_t owed = tcb_[kTsLastAckSentRaw];
  if (!tcb_.has(kDack) || owed > (tcb_.has(kDackMss) ? mss() : tcb_[kRcvWnd])) {
    ack_now_ = true;
  } else if (!tcb_.has(kDackTimer)) {
    tcb_.set_flag(kDackTimer);
    engine_.timers_.start(tid_, Timer::kDelayedAck, engine_.timing_.delayed_ack);
  }
}

void TcpConnection::coalesce() {
  constexpr std::uint32_t kEnough = 12 * 1024;
  TimerQueues& timers = engine_.timers_;
  data_arrived_ = !tcb_.has(kRcvCoalesceEnable) || tcb_.readable() >= kEnough ||
                  tcb_[kRcvWnd] < mss() ||
                  (tcb_.has(kRcvCoalescePush) && tcb_.has(kRcvCoalesceLastPsh));
  if (data_arrived_) {
    timers.stop(tid_, Timer::kCoalesce);
  } else if (!timers.is_running(tid_, Timer::kCoalesce)) {
    timers.start(tid_, Timer::kCoalesce, engine_.timing_.tick * 2);
  }
}

}  // namespace verbena::offload
