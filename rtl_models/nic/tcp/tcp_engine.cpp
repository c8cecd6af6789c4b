#include "verbena/rtl_models/nic/tcp/tcp_engine.hpp"

#include <random>
#include <utility>

#include "verbena/rtl_models/nic/tcp/connection.hpp"
#include "verbena/rtl_models/nic/tcp/fragments.hpp"

namespace verbena::offload {

template <class Step>
void TcpEngine::work_on(Tid tid, Step step) {
  if (is_in_use(tid)) {
    TcpConnection connection(*this, tid);
    step(connection);
    connection.finish();
  }
}

TcpEngine::TcpEngine(sim::Calendar& calendar, blocks::TcbMemory& tcbs, Uplink& uplink, Owner& owner,
                     const TcpTiming& timing, std::uint64_t seed)
    : calendar_(calendar),
      tcbs_(tcbs),
      uplink_(uplink),
      owner_(owner),
      timing_(timing),
      seed_(seed),
      timers_(calendar, [this](Tid tid, Timer timer) {
        work_on(tid, [timer](TcpConnection& connection) { connection.expire(timer); });
      }) {}

void TcpEngine::receive(LinkAddress from, wire::ConstBytes ip_packet) {
  const std::optional<TcpSegment> segment = parse_segment(ip_packet);
  if (!segment || segment->tuple.local_address != address_ ||
      !wire::ipv4::is_unicast(segment->tuple.peer_address) ||
      segment->tuple.peer_port == TcpPort{}) {
    return;
  }
  const auto found = lookup_.find(segment->tuple);
  if (found == lookup_.end()) {
    return receive_unknown(from, *segment);
  }
  const Tid tid = found->second;
  // A later SYN may cut TIME_WAIT short (RFC 9293, 3.6.1).
  if (segment->syn && !segment->ack && !is_claimed(tid) &&
      segment->sequence > read(tid).rcv_nxt()) {
    free(tid);
    return receive_unknown(from, *segment);
  }
  work_on(tid, [&](TcpConnection& connection) { connection.receive(from, *segment); });
}

void TcpEngine::receive_unknown(LinkAddress from, const TcpSegment& segment) {
  const auto listener = lookup_.find({.local_port = segment.tuple.local_port});
  if (listener == lookup_.end() || segment.ack || segment.reset || segment.malformed ||
      read(listener->second).state() != tcb::State::kListen) {
    refuse(from, segment);
  } else if (segment.syn && !segment.fin) {
    open_passively(listener->second, from, segment);
  }
}

void TcpEngine::open_passively(Tid listener, LinkAddress from, const TcpSegment& syn) {
  const Tcb model = read(listener);
  const Claim claimed =
      model.has(tcb::kNonOffload) ? Claim{OffloadStatus::kReset} : claim(syn.tuple);
  if (claimed.status != OffloadStatus::kNone) {
    return refuse(from, syn);
  }
  work_on(claimed.tid, [&](TcpConnection& connection) { connection.spawn(model, syn); });
  owner_.syn_arrived(claimed.tid, from, syn);
}

void TcpEngine::refuse(LinkAddress to, const TcpSegment& segment) {
  if (segment.reset) {
    return;
  }
  TcpSegment answer{.tuple = segment.tuple, .reset = true};
  if (segment.ack) {
    answer.sequence = *segment.ack;
  } else {
    answer.ack = segment.sequence + segment.length();
  }
  if (segment.timestamps) {
    answer.timestamps = {0, segment.timestamps->value};  // RFC 7323, 5.2
  }
  emit(to, answer);
}

void TcpEngine::emit(LinkAddress to, const TcpSegment& segment) {
  build_segment(segment, packet_);
  uplink_.send(to, EtherType::kIpv4, packet_);
}

void TcpEngine::set_next_hop(L2tIndex index, LinkAddress address) {
  next_hops_.resize(std::max<std::size_t>(next_hops_.size(), raw(index) + 1U));
  next_hops_[raw(index)] = address;
}

LinkAddress TcpEngine::next_hop(const Tcb& block) const {
  return block[tcb::kL2TIx] < next_hops_.size() ? next_hops_[block[tcb::kL2TIx]] : LinkAddress{};
}

// Connections that wait for a lane take turns, a segment each.
bool TcpEngine::may_transmit(Tid tid, const Tcb& block) {
  const Uplink::Lane lane = uplink_.lane_to(next_hop(block));
  std::deque<Tid>& waiting = waiting_[lane];
  if (uplink_.has_room(lane) && (std::exchange(has_turn_, {}) == tid || waiting.empty())) {
    return true;
  }
  if (!std::exchange(slots_[raw(tid)].queued, true)) {
    waiting.push_back(tid);
  }
  return false;
}

void TcpEngine::room_returned(Uplink::Lane lane) {
  for (std::deque<Tid>& waiting = waiting_[lane]; !waiting.empty() && uplink_.has_room(lane);) {
    const Tid tid = waiting.front();
    waiting.pop_front();
    slots_[raw(tid)].queued = false;
    has_turn_ = tid;
    work_on(tid, [](TcpConnection& connection) { connection.transmit(); });
    has_turn_.reset();
  }
}

TcpEngine::Claim TcpEngine::claim(const FourTuple& tuple) {
  // A listener takes every address of the card, which has one.
  const FourTuple key =
      tuple.peer_port == TcpPort{} ? FourTuple{.local_port = tuple.local_port} : tuple;
  if (lookup_.contains(key)) {
    return {OffloadStatus::kExists};
  }
  if (free_tids_.empty() && slots_.size() == kMostConnections) {
    return {OffloadStatus::kTcamFull};
  }
  if (free_tids_.empty()) {
    free_tids_.push_back(static_cast<Tid>(slots_.size()));
    slots_.emplace_back();
  }
  const Tid tid = free_tids_.front();
  free_tids_.pop_front();
  slots_[raw(tid)].in_use = true;
  slots_[raw(tid)].key = key;
  lookup_[key] = tid;

  // As in RFC 6528: a clock of 4 us, and a secret of the connection's own.
  std::array<std::uint32_t, 1> secret{};
  std::seed_seq({static_cast<std::uint32_t>(seed_), raw(tuple.local_address),
                 raw(tuple.peer_address),
                 std::uint32_t{raw(tuple.local_port)} << 16 | raw(tuple.peer_port)})
      .generate(secret.begin(), secret.end());
  Tcb block;
  block.set(tcb::kSip, raw(tuple.local_address));
  block.set(tcb::kDip, raw(tuple.peer_address));
  block.set(tcb::kSp, raw(tuple.local_port));
  block.set(tcb::kDp, raw(tuple.peer_port));
  block.set(tcb::kTxMax,
            static_cast<std::uint32_t>(secret[0] + calendar_.now().count / microseconds(4).count));
  tcbs_.write(tid, block.words);
  return {.tid = tid};
}

std::vector<Tid> TcpEngine::in_use() const {
  std::vector<Tid> tids;
  tids.reserve(lookup_.size());
  for (const auto& [key, tid] : lookup_) {
    tids.push_back(tid);
  }
  return tids;
}

// Their keys have no address, and so come first.
std::vector<Tid> TcpEngine::listeners() const {
  std::vector<Tid> tids;
  for (auto at = lookup_.begin(); at != lookup_.end() && at->first.local_address == Ipv4Address{};
       ++at) {
    tids.push_back(at->second);
  }
  return tids;
}

void TcpEngine::release(Tid tid) {
  work_on(tid, [](TcpConnection& connection) { connection.release(); });
}

void TcpEngine::free(Tid tid) {
  Slot& slot = slots_[raw(tid)];
  lookup_.erase(slot.key);
  slot.in_use = false;
  slot.pages.reset();
  timers_.stop_all(tid);
  free_tids_.push_back(tid);
}

void TcpEngine::reset() {
  for (const Tid tid : in_use()) {
    free(tid);
  }
  slots_.clear();
  free_tids_.clear();
  waiting_.clear();
  next_hops_.clear();
  address_ = {};
}

TcpEngine::Pages& TcpEngine::pages(Tid tid) {
  std::unique_ptr<Pages>& its = slots_[raw(tid)].pages;
  if (!its) {
    its = std::make_unique<Pages>();
  }
  return *its;
}

void TcpEngine::free_unused_pages(Tid tid) {
  std::unique_ptr<Pages>& its = slots_[raw(tid)].pages;
  if (its && its->to_send.is_unused() && its->received.is_unused() && its->record_ends.empty()) {
    its.reset();
  }
}

// What one overlay has left would be nonsense to the next, such as ranges that never arrived.
void TcpEngine::apply(Tid tid, const tcb::Update& update) {
  constexpr unsigned kWord = tcb::kUlpType.word();
  if (update.word == kWord || update.word + 1 == kWord) {
    Tcb block = read(tid);
    const std::uint64_t mask = update.mask >> (kWord - update.word) * 32;
    const std::uint64_t value = update.value >> (kWord - update.word) * 32;
    if (((block.words[kWord] ^ value) & mask & tcb::kUlpType.becomes(0).mask) != 0) {
      if (Fragments(block).ranges().size() > Fragments::kInEveryOverlay) {
        block.set_flag(tcb::kPeerFinHeld, false);
      }
      block.clear_overlay();
      tcbs_.write(tid, block.words);
    }
  }
  tcbs_.update(tid, update.word, update.mask, update.value);
}

void TcpEngine::update(Tid tid, const tcb::Update& update) {
  apply(tid, update);
  work_on(tid, [](TcpConnection& connection) { connection.reconsider(); });
}

void TcpEngine::set_field(Tid tid, tcb::Field field, std::uint32_t value) {
  apply(tid, field.becomes(value));
}

void TcpEngine::listen(Tid tid) {
  work_on(tid, [](TcpConnection& connection) { connection.listen(); });
}

void TcpEngine::connect(Tid tid) {
  work_on(tid, [](TcpConnection& connection) { connection.connect(); });
}

void TcpEngine::accept(Tid tid) {
  work_on(tid, [](TcpConnection& connection) { connection.accept(); });
}

void TcpEngine::close(Tid tid) {
  work_on(tid, [](TcpConnection& connection) { connection.close(); });
}

void TcpEngine::abort(Tid tid, bool send_reset) {
  work_on(tid, [send_reset](TcpConnection& connection) { connection.abort(send_reset); });
}

bool TcpEngine::send(Tid tid, wire::ConstBytes data, Boundary boundary) {
  bool taken = false;
  work_on(tid, [&](TcpConnection& connection) { taken = connection.send(data, boundary); });
  return taken;
}

std::uint32_t TcpEngine::segment_size(const Tcb& block) const {
  const unsigned mtu =
      std::min<unsigned>(wire::tcp::kMtuTable[block[tcb::kTMaxseg]], uplink_.mtu());
  return mtu - kIpAndTcpBytes - (block.has(tcb::kRecvTstmp) ? kTimestampBytes : 0);
}

void TcpEngine::take(Tid tid, wire::Bytes data) {
  work_on(tid, [&](TcpConnection& connection) { connection.take(data); });
}

void TcpEngine::return_credits(Tid tid, std::uint32_t bytes, bool force_ack) {
  work_on(tid, [&](TcpConnection& connection) { connection.return_credits(bytes, force_ack); });
}

}  // namespace verbena::offload
