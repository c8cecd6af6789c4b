#include "verbena/rtl_models/transport/queue_pair.hpp"

#include "verbena/firmware/wire/congestion.hpp"

namespace verbena::chip {

using sim::Packet;

void QueuePair::open(Qpn number, QpType type, QueuePairHost& host, const QpOptions& options) {
  close();
  number_ = number;
  type_ = type;
  host_ = &host;
  options_ = options;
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
    if (responder_) {
      responder_->reset();
    }
    return;
  }
  if (to == from) {
    return;
  }
  if (from < kRtr) {
    first_receive_psn_ = context.receive_psn;
    if (responder_) {
      responder_->start(first_receive_psn_);
    }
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

Responder& QueuePair::responder() {
  if (!responder_) {
    responder_ = std::make_unique<Responder>(*this);
    responder_->start(first_receive_psn_);
  }
  return *responder_;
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
  if (context_.state == QpState::kError) {
    responder().flush();
    if (std::exchange(owes_last_work_, false)) {
      host_->error_flushed();
    }
  }
  if (context_.state == QpState::kSqd && requester_.idle() && std::exchange(owes_drained_, false)) {
    host_->raise(AsyncEvent::kSendQueueDrained);
  }
}

void QueuePair::wake_at(Picoseconds time) {
  if (std::exchange(wakes_at_, time) != time) {
    calendar().at<&QueuePair::wake>(time, this);
  }
}

void QueuePair::wake() {
  if (context_.state == QpState::kRts || context_.state == QpState::kSqd) {
    scheduler_.wake(*this);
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

void QueuePair::acknowledgement_left() {
  responder_->acknowledgement_left();
}

void QueuePair::packet_left(Picoseconds end) {
  requester_.packet_left(end);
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
  turn.static_rate = to.static_rate;
  packet.tag = options_.tag;
  packet.dlid = to.dlid;
  packet.slid = out.lid_with(to.path_bits);
  packet.sl = to.sl;
  packet.pkey = out.pkey_at(context_.pkey_index);
  packet.opcode = wire::opcode_of(service(), operation);
  packet.destination_qp = context_.peer;
  packet.psn = psn;
  if (wire::is_response(packet.opcode)) {
    packet.marks = take_response_marks();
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
  if (!link::may_talk(port.pkey_at(context_.pkey_index), packet.pkey)) {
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
    return responder().receive(packet);
  }
  const bool used = requester_.receive(packet);
  if (owes_drained_) {
    attend();
  }
  return used;
}

}  // namespace verbena::chip
