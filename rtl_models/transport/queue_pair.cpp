#include "verbena/rtl_models/transport/queue_pair.hpp"

#include "verbena/firmware/wire/congestion.hpp"

namespace verbena::chip {
namespace {

using sim::Packet;

bool keys_match(PKey one, PKey other) {
  constexpr unsigned kFullMember = 0x8000;
  return ((raw(one) ^ raw(other)) & ~kFullMember) == 0 && (raw(one) & ~kFullMember) != 0 &&
         ((raw(one) | raw(other)) & kFullMember) != 0;
}

}  // namespace

void QueuePair::open(Qpn number, QpType type, QueuePairHost& host, TrafficTag tag) {
  close();
  number_ = number;
  type_ = type;
  host_ = &host;
  tag_ = tag;
}

void QueuePair::close() {
  modify({});
  host_ = nullptr;
}

void QueuePair::modify(const QpContext& context) {
  using enum QpState;
  const QpState from = context_.state;
  const QpState to = context.state;
  context_ = context;
  turn.sl = context.path.sl;
  if (to == kReset) {
    owes_established_ = owes_last_work_ = owes_drained_ = owes_fatal_ = false;
    response_marks_ = 0;
    requester_.reset();
    responder_.reset();
    return;
  }
  if (to == from) {
    return;
  }
  if (!responder_ && !is_flow()) {
    responder_ = std::make_unique<Responder>(*this);
  }
  if (from < kRtr && responder_) {
    responder_->start(context.receive_psn);
  }
  if (from < kRts && to == kRts) {
    requester_.start(context.send_psn);
  }
  owes_established_ = to == kRtr && type_ != QpType::kUd;
  owes_drained_ = to == kSqd;
  owes_last_work_ = to == kError;
  if (to == kError || to == kSqd) {
    attend_soon();
  } else if (to == kRts && from > kRts) {
    requester_.ring();
    scheduler_.wake(*this);
  }
}

void QueuePair::break_down() {
  if (context_.state != QpState::kReset && context_.state != QpState::kError) {
    QpContext context = context_;
    context.state = QpState::kError;
    modify(context);
    owes_fatal_ = true;
  }
}

void QueuePair::attend_soon() {
  calendar().at<&QueuePair::attend>(calendar().now(), this);
}

// Does what the state asks for, however often it is called.
void QueuePair::attend() {
  if (std::exchange(owes_fatal_, false)) {
    host_->raise(AsyncEvent::kQpFatal);
  }
  if (context_.state == QpState::kError || context_.state == QpState::kSqe) {
    requester_.flush();
  }
  if (context_.state == QpState::kError && responder_) {
    responder_->flush();
    if (std::exchange(owes_last_work_, false) && host_->shares_receive_queue()) {
      host_->raise(AsyncEvent::kLastWorkReached);
    }
  }
  if (context_.state == QpState::kSqd && requester_.idle() && std::exchange(owes_drained_, false)) {
    host_->raise(AsyncEvent::kSendQueueDrained);
  }
}

void QueuePair::enter_error() {
  context_.state = QpState::kError;
  owes_last_work_ = true;
  attend();
}

// Without ACKs, the two queues are independent, and the receive queue goes on.
void QueuePair::send_failed() {
  if (type_ == QpType::kRc) {
    return enter_error();
  }
  context_.state = QpState::kSqe;
  attend();
}

void QueuePair::doorbell_arrived() {
  if (context_.state == QpState::kRts) {
    requester_.ring();
    scheduler_.wake(*this);
  } else {
    attend();
  }
}

// Responses and requests alternate, so that a long read starves neither.
Packet* QueuePair::next_packet() {
  responder_first_ = !responder_first_;
  for (const bool respond : {responder_first_, !responder_first_}) {
    Packet* packet = nullptr;
    if (respond && responder_ && context_.state != QpState::kError) {
      packet = responder_->next_packet();
    } else if (!respond && (context_.state == QpState::kRts || context_.state == QpState::kSqd)) {
      packet = requester_.next_packet();
    }
    if (packet != nullptr) {
      return packet;
    }
  }
  if (owes_drained_) {
    attend();
  }
  return nullptr;
}

void QueuePair::packet_left() {
  if (responder_ && context_.state != QpState::kError) {
    responder_->packet_left();
  }
}

wire::Service QueuePair::service() const {
  using enum wire::Service;
  if (type_ == QpType::kRc) {
    return kRc;
  }
  return type_ == QpType::kUc ? kUc : kUd;
}

Packet& QueuePair::new_packet(wire::Operation operation, std::uint32_t psn,
                              const AddressVector& to) {
  const link::Port& out = port();
  Packet& packet = scheduler_.context().packets.take();
  packet.origin = this;
  packet.tag = tag_;
  packet.dlid = to.dlid;
  packet.slid = out.lid_with(to.path_bits);
  packet.sl = to.sl;
  packet.pkey = out.pkey_at(context_.pkey_index);
  packet.opcode = wire::opcode_of(service(), operation);
  packet.source_qp = number_;
  packet.destination_qp = context_.peer;
  packet.psn = psn;
  if (wire::is_response(packet.opcode)) {
    packet.marks = std::exchange(response_marks_, 0);
  }
  packet.global = to.global;
  if (to.global) {
    // There is one subnet, so a peer's prefix is ours.
    packet.sgid = {to.dgid.is_multicast() ? kDefaultSubnetPrefix : to.dgid.prefix,
                   out.registers().port_guid.value};
    packet.dgid = to.dgid;
  }
  return packet;
}

bool QueuePair::admits(const Packet& packet, link::Port& port) const {
  if (context_.state < QpState::kRtr || context_.state == QpState::kError ||
      port.number() != context_.port || wire::service_of(packet.opcode) != service()) {
    return false;
  }
  if (!keys_match(port.pkey_at(context_.pkey_index), packet.pkey)) {
    port.pkey_violated(packet);
    return false;
  }
  if (type_ == QpType::kUd) {
    return packet.qkey == context_.qkey;
  }
  return (raw(packet.slid) ^ raw(context_.path.dlid)) >> port.registers().address.lmc == 0;
}

bool QueuePair::receive(const Packet& packet, link::Port& port) {
  if (!admits(packet, port)) {
    return false;
  }
  if (std::exchange(owes_established_, false)) {
    host_->raise(AsyncEvent::kCommunicationEstablished);
  }
  if (!wire::is_response(packet.opcode)) {
    response_marks_ |= wire::congestion::echo(packet.marks);
    return responder_->receive(packet);
  }
  const bool used = requester_.receive(packet);
  if (owes_drained_) {
    attend();
  }
  return used;
}

}  // namespace verbena::chip
