#pragma once

#include "verbena/rtl_models/nic/tcp/tcp_engine.hpp"

namespace verbena::offload {

// One step of the engine on one connection. It lasts from reading the TCB to writing it back.
class TcpConnection {
 public:
  TcpConnection(TcpEngine& engine, Tid tid) : engine_(engine), tid_(tid), tcb_(engine.read(tid)) {}

  // Writes the TCB, and then tells the engine's owner what has happened.
  void finish();

  // connection.cpp
  void listen();
  void connect();
  void spawn(const Tcb& listener, const TcpSegment& syn);
  void accept();
  void close();
  void abort(bool send_reset);
  void release();
  void reconsider();
  bool send(wire::ConstBytes data, Boundary boundary);
  void take(wire::Bytes data);
  void return_credits(std::uint32_t bytes, bool force_ack);

  // connection_input.cpp
  void receive(LinkAddress from, TcpSegment segment);

  // connection_output.cpp
  void transmit();
  void expire(Timer timer);

 private:
  using State = tcb::State;
  enum class Control : std::uint8_t { kReno, kTahoe, kNewReno };

  // connection.cpp
  void queue(std::uint32_t length);
  void start_handshake(State state);
  void take_syn(const TcpSegment& syn);
  void fail(OffloadStatus status, bool send_reset = false);
  void enter_closed();
  void enter_time_wait();
  Picoseconds now() const { return engine_.calendar_.now(); }
  std::uint32_t ticks() const {
    return static_cast<std::uint32_t>(now().count / engine_.timing_.tick.count);
  }
  std::uint32_t timestamp() const { return ticks() + (tcb_[tcb::kTimestampOffset] << 28); }
  std::uint32_t millisecond() const {
    return static_cast<std::uint32_t>(now().count / milliseconds(1).count);
  }
  void note_progress() { tcb_.set(tcb::kTimestamp, millisecond()); }
  Picoseconds time_without_progress() const {
    return milliseconds(millisecond() - tcb_[tcb::kTimestamp]);
  }
  std::uint32_t mss() const { return engine_.segment_size(tcb_); }

  // connection_input.cpp
  void receive_in_syn_sent(LinkAddress from, const TcpSegment& segment);
  bool admit(const TcpSegment& segment);
  void answer_unacceptable(const TcpSegment& segment);
  bool is_old_by_timestamp(const TcpSegment& segment) const;
  void become_established(const TcpSegment& segment);
  bool take_ack(const TcpSegment& segment);
  bool is_duplicate_ack(const TcpSegment& segment) const;
  void take_window(const TcpSegment& segment);
  void advance_una(const TcpSegment& segment);
  void our_fin_acknowledged();
  void take_payload(TcpSegment segment);
  void take_out_of_order(const TcpSegment& segment, std::uint32_t offset);
  void take_in_order(const TcpSegment& segment);
  void take_fin();
  void delay_ack();
  void coalesce();

  // connection_congestion.cpp
  Control control() const;
  std::uint32_t initial_window() const;
  std::optional<std::uint32_t> take_round_trip_sample(const TcpSegment& segment);
  void measure_round_trip(const TcpSegment& segment);
  Picoseconds timeout() const;
  void open_window(std::uint32_t acknowledged);
  void duplicate_ack();
  void note_loss();
  void start_over();
  std::uint32_t congestion_window() const;

  // connection_output.cpp
  TcpSegment blank_segment(Sequence sequence);
  void send_syn();
  void send_ack(Sequence sequence);
  std::uint32_t segment_at(Sequence sequence, bool& is_whole) const;
  bool is_worth_sending(std::uint32_t bytes) const;
  bool transmit_next(bool despite_length);
  void send_data(Sequence sequence, std::uint32_t bytes);
  void retransmit_first();
  void pace(std::uint32_t bytes);
  void settle_timer();
  void restart_timer() { tcb_.set_flag(tcb::kTimer, false); }
  void expire_main();
  void retransmission_timeout();
  bool is_out_of_tries(std::uint32_t tries, std::uint32_t most) const;
  void probe(OffloadStatus if_unanswered, unsigned most);
  void keep_alive();

  TcpEngine& engine_;
  Tid tid_;
  Tcb tcb_;
  bool ack_now_ = false;
  std::optional<std::uint32_t> latest_fragment_;  // its distance from RCV_NXT

  // For finish().
  std::optional<std::pair<Sequence, Sequence>> established_;
  bool data_arrived_ = false;
  std::uint32_t acknowledged_ = 0;
  bool peer_closed_ = false;
  bool close_acknowledged_ = false;
  OffloadStatus failure_ = OffloadStatus::kNone;
  bool was_established_ = false;
};

}  // namespace verbena::offload
