#include "verbena/rtl_models/nic/transport/rc_flow.hpp"

#include <algorithm>

#include "verbena/firmware/wire/congestion.hpp"

namespace verbena::chip {
namespace {

constexpr std::uint8_t kRetries = 7;

}  // namespace

// It stands in for the host of a QP that only sends, and has no memory.
class alignas(sim::kCacheLine) RcFlow::Connection final : public IdleQueuePairHost {
 public:
  Connection(RcFlow& owner, std::size_t place) : flow(owner), index(place), qp(owner.scheduler_) {}

  std::optional<SendWork> next_send() override {
    return flow.current_ == this ? flow.follow_on(*this) : std::nullopt;
  }
  void send_done(const SendWork& /*work*/, WorkStatus /*status*/) override {
    --outstanding;
    flow.release_if_idle(*this);
  }
  void prefetch(sim::PrefetchStep step) const override {
    constexpr std::size_t kSourceLines = 4;
    if (step == 0) {
      sim::prefetch_all(flow);
    } else {
      sim::prefetch_lines<kSourceLines>(&flow.source_);
      if (flow.freed_ != nullptr) {
        sim::prefetch_all(*flow.freed_);
      }
      sim::prefetch(flow.peers_.data());
      sim::prefetch(flow.connections_.data());
    }
  }

  RcFlow& flow;
  std::size_t index;
  unsigned outstanding = 0;
  Sequence receiver;
  QueuePair qp;
};

RcFlow::RcFlow(Scheduler& scheduler, const SendQueueSetup& setup, WorkSource& source)
    : scheduler_(scheduler), setup_(setup), source_(source) {}

RcFlow::~RcFlow() = default;

void RcFlow::port_activated(const link::Port& port) {
  if (port.number() == setup_.port && std::exchange(paused_, false)) {
    resume();
  }
}

void RcFlow::resume() {
  if (message_is_due(scheduler_.context().calendar.now())) {
    hand_over();
  }
}

// If it is not, but will be, resume() is called then.
bool RcFlow::message_is_due(Picoseconds previous_end) {
  if (!message_) {
    message_ = source_.next_message(previous_end);
  }
  if (!message_) {
    return false;
  }
  sim::Calendar& calendar = scheduler_.context().calendar;
  if (message_->posted_at > std::max(calendar.now(), previous_end)) {
    calendar.at<&RcFlow::resume>(message_->posted_at, this);
    return false;
  }
  paused_ = scheduler_.port(setup_.port).state() != PortState::kActive;
  return !paused_;
}

void RcFlow::hand_over() {
  current_ = &connect(message_->destination);
  current_->qp.requester().ring();
  scheduler_.wake_first(current_->qp);
}

// The connection has sent all that it had.
std::optional<SendWork> RcFlow::follow_on(Connection& connection) {
  if (connection.qp.context().state == QpState::kError) {
    sim::Calendar& calendar = scheduler_.context().calendar;
    calendar.at<&RcFlow::resume>(calendar.now(), this);
    current_ = nullptr;
  } else if (!message_ && !message_is_due(connection.qp.turn.last_end)) {
    current_ = nullptr;
  } else if (message_->destination != peers_[connection.index]) {
    hand_over();
  } else {
    ++connection.outstanding;
    return SendWork{.length = std::exchange(message_, std::nullopt)->bytes};
  }
  release_if_idle(connection);
  return std::nullopt;
}

void RcFlow::release_if_idle(Connection& connection) {
  if (connection.outstanding == 0 && current_ != &connection) {
    peers_[connection.index] = kNoLid;
    freed_ = &connection;
  }
}

RcFlow::Connection& RcFlow::connect(Lid destination) {
  if (const auto open = std::ranges::find(peers_, destination); open != peers_.end()) {
    return *connections_[open - peers_.begin()];
  }
  const auto index = static_cast<std::size_t>(std::ranges::find(peers_, kNoLid) - peers_.begin());
  if (index == peers_.size()) {
    peers_.emplace_back();
    connections_.push_back(std::make_unique<Connection>(*this, index));
  }
  peers_[index] = destination;
  Connection& connection = *connections_[index];
  // PSNs go on from the context's last use, so that its stragglers count as duplicates.
  const std::uint32_t psn = connection.qp.requester().unused_psn();
  const Qpn number{raw(kTrafficQp) + static_cast<std::uint32_t>(
                                         index % (raw(QueuePairs::kFirstQp) - raw(kTrafficQp)))};
  connection.receiver = {.expected = psn};
  source_.choose_path(destination, setup_);
  connection.qp.open(number, QpType::kRc, connection, setup_.tag);
  connection.qp.modify({.state = QpState::kRts,
                        .port = setup_.port,
                        .pkey_index = setup_.pkey_index,
                        .mtu = setup_.mtu,
                        .timeout = setup_.ack_timeout,
                        .retries = kRetries,
                        .peer = number,
                        .send_psn = psn,
                        .path = {.dlid = destination, .sl = setup_.sl}});
  return connection;
}

bool RcFlow::respond(const sim::Packet& request, link::Port& port, Scheduler& scheduler) {
  if (request.dlid != request.origin->context().path.dlid) {
    return false;
  }
  Sequence& sequence = static_cast<Connection&>(request.origin->host()).receiver;
  const Sequence::Verdict verdict = sequence.judge(request.psn);
  if (verdict == Sequence::Verdict::kGapAgain) {
    return false;
  }
  const bool is_new = verdict == Sequence::Verdict::kExpected;
  const bool is_gap = verdict == Sequence::Verdict::kGap;
  if (is_new) {
    sequence.advance(1, wire::ends_message(request.opcode));
  }
  sim::Packet& reply = scheduler.context().packets.take();
  reply.origin = request.origin;
  reply.tag = request.tag;
  reply.dlid = request.slid;
  reply.slid = request.dlid;
  reply.sl = request.sl;
  reply.pkey = port.pkey_at(port.find_pkey(request.pkey).value_or(0));
  reply.opcode = wire::Opcode::kRcAcknowledge;
  reply.destination_qp = request.source_qp;
  reply.psn = wrap_psn(sequence.expected - (is_gap ? 0 : 1));
  reply.syndrome = is_gap ? wire::Syndrome::kSequenceError : wire::Syndrome::kAck;
  reply.immediate_or_msn = sequence.messages;
  reply.marks = wire::congestion::echo(request.marks);
  reply.set_payload_size(0);
  scheduler.send_ack(port, reply);
  return is_new;
}

}  // namespace verbena::chip
