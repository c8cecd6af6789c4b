// Round trips (RFC 6298) and congestion control (RFC 5681, 3042, 3465 and 6582).

#include "verbena/rtl_models/nic/tcp/connection.hpp"

namespace verbena::offload {

using namespace tcb;

namespace {

constexpr std::uint32_t kDuplicatesForLoss = 3;

}  // namespace

TcpConnection::Control TcpConnection::control() const {
  if (tcb_.has(kCctrlSel1)) {
    return Control::kNewReno;
  }
  return tcb_.has(kCctrlSel0) ? Control::kTahoe : Control::kReno;
}

// Ten segments, as in Linux.
std::uint32_t TcpConnection::initial_window() const {
  return 10 * mss();
}

// In ticks. Nothing if the segment times nothing, or echoes a timestamp that cannot be ours.
std::optional<std::uint32_t> TcpConnection::take_round_trip_sample(const TcpSegment& segment) {
  constexpr Picoseconds kLongestRoundTrip = milliseconds(60'000);
  std::uint32_t sample = 0;
  if (tcb_.has(kRecvTstmp) && segment.timestamps) {
    sample = timestamp() - segment.timestamps->echo;
  } else if (!tcb_.has(kRecvTstmp) && tcb_.has(kTRttTsRecentAge) &&
             *segment.ack >= Sequence{tcb_[kTRtseqRecent]}) {
    sample = ticks() + 1 - tcb_[kTRttTsRecentAge];
    tcb_.set(kTRttTsRecentAge, 0);
  } else {
    return std::nullopt;
  }
  if (sample > kLongestRoundTrip.count / engine_.timing_.tick.count) {
    return std::nullopt;
  }
  return std::max(sample, 1U);
}

// For a segment that acknowledges something new, and so ends a run of timeouts. Their backoff stays
// until there is a sample (Karn), or a timeout shorter than the round trip would never be mended.
void TcpConnection::measure_round_trip(const TcpSegment& segment) {
  const std::optional<std::uint32_t> sample = take_round_trip_sample(segment);
  tcb_.add(kRtoBackoff, tcb_[kTRxtshift]);
  tcb_.set(kTRxtshift, 0);
  if (!sample) {
    return;
  }
  tcb_.set(kRtoBackoff, 0);

  // In eighths and in quarters of a tick.
  std::uint32_t smoothed = *sample * 8;
  std::uint32_t variation = *sample * 2;
  if (tcb_.has(kTSrtt)) {
    smoothed = tcb_[kTSrtt] << tcb_[kRttScale];
    variation = tcb_[kTRttvar] << tcb_[kRttScale];
    const std::uint32_t mean = smoothed / 8;
    variation += std::max(*sample, mean) - std::min(*sample, mean) - variation / 4;
    smoothed += *sample - mean;
  }
  std::uint32_t scale = 0;
  while (std::max(smoothed, variation) >> scale > kTSrtt.largest() && scale < kRttScale.largest()) {
    ++scale;
  }
  tcb_.set(kRttScale, scale);
  tcb_.set(kTSrtt, std::clamp(smoothed >> scale, 1U, kTSrtt.largest()));
  tcb_.set(kTRttvar, std::min(variation >> scale, kTRttvar.largest()));
}

// As in Linux, the least timeout is a floor under the variation.
Picoseconds TcpConnection::timeout() const {
  const TcpTiming& timing = engine_.timing_;
  const Picoseconds unit = timing.tick * (1 << tcb_[kRttScale]);
  const Picoseconds first =
      tcb_.has(kTSrtt)
          ? unit * (tcb_[kTSrtt] / 8) + std::max(unit * tcb_[kTRttvar], timing.least_rto)
          : timing.first_rto + engine_.uplink_.added_round_trip();
  // The limit is on backing off, and never cuts a timeout below the round trip.
  const Picoseconds longest = std::max(timing.longest_rto, first);
  Picoseconds length = first;
  for (auto left = tcb_[kTRxtshift] + tcb_[kRtoBackoff]; left > 0 && length < longest; --left) {
    length = length * 2;
  }
  return std::min(length, longest);
}

void TcpConnection::open_window(std::uint32_t acknowledged) {
  const std::uint32_t window = tcb_[kSndCwnd];
  // RFC 3465, 2.3: after a timeout an ACK may cover segments that arrived long ago.
  const std::uint32_t most_growth = tcb_.has(kNewrenoRecover) ? mss() : 2 * mss();
  tcb_.subtract(kNewrenoRecover, acknowledged);
  tcb_.set(kTDupacks, 0);
  if (!tcb_.has(kTcpNewrenoFastRecovery)) {
    // A window that is not used says nothing of the network.
    if (window < 2 * (tcb_.in_flight() + acknowledged)) {
      tcb_.add(kSndCwnd, window < tcb_[kSndSsthresh]
                             ? std::min(acknowledged, most_growth)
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

void TcpConnection::duplicate_ack() {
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

void TcpConnection::note_loss() {
  // After a recovery that has failed, much of what is in flight has long arrived.
  const std::uint32_t limit =
      tcb_.has(kTcpNewrenoFastRecovery) ? tcb_[kSndSsthresh] : tcb_[kSndCwnd];
  tcb_.set(kSndSsthresh, std::max(std::min(tcb_.in_flight(), limit) / 2, 2 * mss()));
  tcb_.set(kNewrenoRecover, tcb_.in_flight());
}

void TcpConnection::start_over() {
  tcb_.set(kSndCwnd, mss());
  tcb_.set(kSndNxtRaw, tcb_[kSndUnaRaw]);
  tcb_.set(kTDupacks, 0);
  tcb_.set_flag(kTcpNewrenoFastRecovery, false);
}

// The first two duplicate ACKs each let one new segment out.
std::uint32_t TcpConnection::congestion_window() const {
  const bool limited = !tcb_.has(kTcpNewrenoFastRecovery) && tcb_.snd_nxt() == tcb_.snd_max();
  return std::max(tcb_[kSndCwnd], mss()) +
         (limited ? std::min(tcb_[kTDupacks], kDuplicatesForLoss - 1) * mss() : 0);
}

}  // namespace verbena::offload
