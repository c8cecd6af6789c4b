// Round trips (RFC 6298) and congestion control (RFC 5681, 3042, 3465 and 6582).

#include "verbena/rtl_models/offload/tcp/connection.hpp"

namespace verbena::offload {

using namespace tcb;

namespace {

constexpr std::uint32_t kDuplicatesForLoss = 3;

}  // namespace

Connection::Control Connection::control() const {
  if (tcb_.has(kCctrlSel1)) {
    return Control::kNewReno;
  }
  return tcb_.has(kCctrlSel0) ? Control::kTahoe : Control::kReno;
}

// Of a segment that acknowledges something new.
void Connection::measure_round_trip(const TcpSegment& segment) {
  std::uint32_t sample = 0;
  if (tcb_.has(kRecvTstmp) && segment.timestamps) {
    sample = timestamp() - segment.timestamps->echo;
  } else if (!tcb_.has(kRecvTstmp) && tcb_.has(kTRttTsRecentAge) &&
             *segment.ack >= Sequence{tcb_[kTRtseqRecent]}) {
    sample = ticks() + 1 - tcb_[kTRttTsRecentAge];
    tcb_.set(kTRttTsRecentAge, 0);
  } else {
    return;
  }
  sample = std::clamp(sample, 1U, kTSrtt.largest() / 8);
  if (!tcb_.has(kTSrtt)) {
    tcb_.set(kTSrtt, sample * 8);
    tcb_.set(kTRttvar, sample * 2);
    return;
  }
  const std::uint32_t mean = tcb_[kTSrtt] / 8;
  tcb_.subtract(kTRttvar, tcb_[kTRttvar] / 4);
  tcb_.add(kTRttvar, std::max(sample, mean) - std::min(sample, mean));
  tcb_.subtract(kTSrtt, mean);
  tcb_.add(kTSrtt, sample);
}

// As in Linux, the least timeout is a floor under the variation.
Picoseconds Connection::timeout() const {
  const TcpTiming& timing = engine_.timing_;
  const Picoseconds first = tcb_.has(kTSrtt)
                                ? timing.tick * (tcb_[kTSrtt] / 8) +
                                      std::max(timing.tick * tcb_[kTRttvar], timing.least_rto)
                                : timing.first_rto;
  return std::min(first * (1 << tcb_[kTRxtshift]), timing.longest_rto);
}

void Connection::open_window(std::uint32_t acknowledged) {
  const std::uint32_t window = tcb_[kSndCwnd];
  tcb_.subtract(kNewrenoRecover, acknowledged);
  tcb_.set(kTDupacks, 0);
  if (!tcb_.has(kTcpNewrenoFastRecovery)) {
    // A window that is not used says nothing of the network.
    if (window < 2 * (tcb_.in_flight() + acknowledged)) {
      tcb_.add(kSndCwnd, window < tcb_[kSndSsthresh]
                             ? std::min(acknowledged, 2 * mss())
                             : std::max(1U, mss() * std::min(acknowledged, 2 * mss()) /
                                                std::max(window, 1U)));
    }
  } else if (tcb_.has(kNewrenoRecover) && control() == Control::kNewReno) {
    tcb_.subtract(kSndCwnd, acknowledged);
    tcb_.add(kSndCwnd, mss());
    retransmit_first();
  } else {
    tcb_.set_flag(kTcpNewrenoFastRecovery, false);
    tcb_.set(kNewrenoRecover, 0);
    tcb_.set(kSndCwnd, std::min(tcb_[kSndSsthresh], std::max(tcb_.in_flight(), mss()) + mss()));
  }
}

void Connection::duplicate_ack() {
  if (tcb_.has(kTcpNewrenoFastRecovery)) {
    return tcb_.add(kSndCwnd, mss());
  }
  tcb_.add(kTDupacks, 1);
  if (tcb_[kTDupacks] != kDuplicatesForLoss || tcb_.has(kNewrenoRecover)) {
    return;
  }
  note_loss();
  if (control() == Control::kTahoe) {
    return start_over();
  }
  tcb_.set_flag(kTcpNewrenoFastRecovery);
  tcb_.set(kSndCwnd, tcb_[kSndSsthresh]);
  tcb_.add(kSndCwnd, kDuplicatesForLoss * mss());
  retransmit_first();
  restart_timer();
}

void Connection::note_loss() {
  // After a recovery that has failed, much of what is in flight has long arrived.
  const std::uint32_t limit =
      tcb_.has(kTcpNewrenoFastRecovery) ? tcb_[kSndSsthresh] : tcb_[kSndCwnd];
  tcb_.set(kSndSsthresh, std::max(std::min(tcb_.in_flight(), limit) / 2, 2 * mss()));
  tcb_.set(kNewrenoRecover, tcb_.in_flight());
}

void Connection::start_over() {
  tcb_.set(kSndCwnd, mss());
  tcb_.set(kSndNxtRaw, tcb_[kSndUnaRaw]);
  tcb_.set(kTDupacks, 0);
  tcb_.set_flag(kTcpNewrenoFastRecovery, false);
}

// The first two duplicate ACKs each let one new segment out.
std::uint32_t Connection::congestion_window() const {
  const bool limited = !tcb_.has(kTcpNewrenoFastRecovery) && tcb_.snd_nxt() == tcb_.snd_max();
  return std::max(tcb_[kSndCwnd], mss()) +
         (limited ? std::min(tcb_[kTDupacks], kDuplicatesForLoss - 1) * mss() : 0);
}

}  // namespace verbena::offload
