#pragma once

#include <algorithm>

#include "verbena/firmware/regs/tcb.hpp"
#include "verbena/firmware/wire/offload_ids.hpp"
#include "verbena/rtl_models/nic/tcp/sequence.hpp"

namespace verbena::offload {

namespace tcb = regs::tcb;

// A copy of one entry of TCB memory, in the terms of RFC 9293.
struct Tcb {
  tcb::Words words{};

  [[gnu::always_inline]] std::uint32_t operator[](tcb::Field field) const {
    return field.get(words);
  }
  [[gnu::always_inline]] bool has(tcb::Field flag) const { return flag.get(words) != 0; }
  [[gnu::always_inline]] void set(tcb::Field field, std::uint32_t value) {
    field.set(words, value);
  }
  [[gnu::always_inline]] void set_flag(tcb::Field flag, bool on = true) { set(flag, on ? 1 : 0); }
  // These two stop at the ends of the field's range.
  [[gnu::always_inline]] void add(tcb::Field field, std::uint32_t amount) {
    set(field, (*this)[field] + std::min(amount, field.largest() - (*this)[field]));
  }
  [[gnu::always_inline]] void subtract(tcb::Field field, std::uint32_t amount) {
    set(field, (*this)[field] - std::min(amount, (*this)[field]));
  }

  tcb::State state() const { return static_cast<tcb::State>((*this)[tcb::kTState]); }
  void set_state(tcb::State state) { set(tcb::kTState, static_cast<std::uint32_t>(state)); }
  tcb::Overlay overlay() const { return static_cast<tcb::Overlay>((*this)[tcb::kUlpType]); }
  // It has all the bits above ULP_TYPE.
  void clear_overlay() {
    words[tcb::kUlpType.word()] &= (1U << (tcb::kUlpType.shift() + tcb::kUlpType.width)) - 1;
    std::fill(words.begin() + tcb::kUlpType.word() + 1, words.end(), 0);
  }
  bool is_synchronized() const { return state() >= tcb::State::kEstablished; }

  FourTuple tuple() const { return tcb::tuple_of(words); }

  Sequence tx_max() const { return {(*this)[tcb::kTxMax]}; }
  Sequence snd_una() const { return tx_max() - (*this)[tcb::kSndUnaRaw]; }
  Sequence snd_nxt() const { return tx_max() - (*this)[tcb::kSndNxtRaw]; }
  Sequence snd_max() const { return tx_max() - (*this)[tcb::kSndMaxRaw]; }
  Sequence rcv_nxt() const { return {(*this)[tcb::kRcvNxt]}; }
  void set_sequence(tcb::Field distance, Sequence at) { set(distance, tx_max() - at); }
  // The host has given more.
  void extend(std::uint32_t length) {
    set(tcb::kTxMax, (*this)[tcb::kTxMax] + length);
    add(tcb::kSndUnaRaw, length);
    add(tcb::kSndNxtRaw, length);
    add(tcb::kSndMaxRaw, length);
  }

  std::uint32_t in_flight() const { return snd_max() - snd_una(); }
  std::uint32_t send_window() const { return (*this)[tcb::kRcvAdv] << (*this)[tcb::kSndScale]; }
  std::uint32_t largest_send_window() const {
    return (*this)[tcb::kMaxSndWnd] << (*this)[tcb::kSndScale];
  }
  Sequence snd_wl1() const {
    return {(*this)[tcb::kSndWl1High] << tcb::kSndWl1Low.width | (*this)[tcb::kSndWl1Low]};
  }
  // `window` is not yet scaled.
  void set_send_window(std::uint32_t window, Sequence wl1) {
    set(tcb::kRcvAdv, window);
    set(tcb::kMaxSndWnd, std::max(window, (*this)[tcb::kMaxSndWnd]));
    set(tcb::kSndWl1Low, wl1.value);
    set(tcb::kSndWl1High, wl1.value >> tcb::kSndWl1Low.width);
  }
  // In-order bytes that are still on the card.
  std::uint32_t readable() const { return (*this)[tcb::kRxHdrOffset]; }
  bool peer_has_closed() const {
    using enum tcb::State;
    return state() == kCloseWait || state() == kClosing || state() == kLastAck ||
           state() == kTimeWait || state() == kClosed;
  }
  Sequence next_to_read() const { return rcv_nxt() - readable() - (peer_has_closed() ? 1 : 0); }
};

}  // namespace verbena::offload
