#include "echo_adapter.hpp"

#include <algorithm>
#include <utility>

#include "verbena/rtl_models/sim/kernel_time.hpp"

using namespace verbena;
using sim::Packet;
using wire::Operation;
using wire::Syndrome;

namespace {

constexpr PortNumber kPort{1};
constexpr Qpn kQpn{0x42};
constexpr std::uint32_t kFirstPsn = 0xFF'FFF0;  // so that it soon wraps
constexpr Picoseconds kListenerPeriod = milliseconds(1);
constexpr Picoseconds kAckTimeout = milliseconds(50);
constexpr unsigned kRetryCount = 7;

std::uint32_t psn_plus(std::uint32_t psn, int count) {
  return (psn + count) & wire::bth::kPsnMask;
}

// PSNs wrap, and the half of their range before a PSN counts as earlier.
bool is_before(std::uint32_t psn, std::uint32_t other) {
  return ((psn - other) & wire::bth::kPsnMask) > wire::bth::kPsnMask / 2;
}

Operation send_operation(bool first, bool last) {
  if (first) {
    return last ? Operation::kSendOnly : Operation::kSendFirst;
  }
  return last ? Operation::kSendLast : Operation::kSendMiddle;
}

}  // namespace

EchoAdapter::EchoAdapter(const sc_core::sc_module_name& name, chip::LinkLayer& links)
    : sc_module(name), links_(links) {
  SC_METHOD(accept_client);
  SC_METHOD(receive);
  sensitive << links_.packet_arrived();
  SC_METHOD(retry);
  sensitive << ack_timeout_;
  dont_initialize();
}

// A new client takes the queue pair over.
void EchoAdapter::accept_client() {
  next_trigger(sim::to_sc_time(kListenerPeriod));
  if (links_.state(kPort) != PortState::kActive) {
    return;
  }
  if (const auto peer = listener_.poll({links_.lid(kPort), kQpn, kFirstPsn})) {
    qp_ = QueuePair{.peer = *peer, .expected_psn = peer->first_psn, .next_psn = kFirstPsn};
    restart_timer();
  }
}

void EchoAdapter::receive() {
  while (Packet* packet = links_.receive()) {
    if (!is_for_queue_pair(*packet)) {
      links_.drop(*packet);
      continue;
    }
    wire::is_send(packet->opcode) ? request_arrived(*packet) : acknowledgement_arrived(*packet);
    links_.consume(*packet);
  }
}

bool EchoAdapter::is_for_queue_pair(const Packet& packet) const {
  return qp_ && packet.dlid == links_.lid(kPort) && packet.slid == qp_->peer.lid &&
         packet.destination_qp == kQpn && wire::service_of(packet.opcode) == wire::Service::kRc &&
         (wire::is_send(packet.opcode) || packet.opcode == wire::Opcode::kRcAcknowledge);
}

// The responder

void EchoAdapter::request_arrived(const Packet& packet) {
  if (is_before(packet.psn, qp_->expected_psn)) {  // a duplicate, so an ACK was lost
    return acknowledge(Syndrome::kAck, psn_plus(qp_->expected_psn, -1));
  }
  if (packet.psn != qp_->expected_psn) {  // a request was lost
    if (!std::exchange(qp_->nak_sent, true)) {
      acknowledge(Syndrome::kSequenceError, qp_->expected_psn);
    }
    return;
  }
  qp_->nak_sent = false;
  qp_->expected_psn = psn_plus(packet.psn, 1);
  if (wire::starts_message(packet.opcode)) {
    qp_->message.clear();
    qp_->mtu = packet.payload_bytes;
  }
  qp_->message.insert(qp_->message.end(), packet.data().begin(), packet.data().end());
  const bool is_complete = wire::ends_message(packet.opcode);
  qp_->msn += is_complete ? 1 : 0;
  if (packet.ack_request || is_complete) {
    acknowledge(Syndrome::kAck, packet.psn);
  }
  if (is_complete) {
    echo_message();
  }
}

void EchoAdapter::acknowledge(Syndrome syndrome, std::uint32_t psn) {
  Packet& packet = packet_for_peer(wire::Opcode::kRcAcknowledge, psn);
  packet.syndrome = syndrome;
  packet.immediate_or_msn = qp_->msn & wire::bth::kPsnMask;
  packet.set_payload_size(0);
  links_.send(kPort, packet);
}

// The requester

void EchoAdapter::echo_message() {
  wire::ConstBytes rest = qp_->message;
  for (bool first = true; first || !rest.empty(); first = false) {
    const wire::ConstBytes piece = rest.first(std::min(rest.size(), qp_->mtu));
    rest = rest.subspan(piece.size());
    const Request& request = qp_->unacknowledged.emplace_back(Request{
        wire::opcode_of(wire::Service::kRc, send_operation(first, rest.empty())), qp_->next_psn,
        std::make_shared<std::uint8_t[]>(piece.size()), static_cast<std::uint32_t>(piece.size())});
    std::ranges::copy(piece, request.payload.get());
    qp_->next_psn = psn_plus(qp_->next_psn, 1);
    send_request(request);
  }
  restart_timer();
}

// An ACK covers its own PSN, and a NAK only those before. The timer answers any other NAK than a
// sequence error.
void EchoAdapter::acknowledgement_arrived(const Packet& packet) {
  const bool is_ack = packet.syndrome < Syndrome::kRnrNak;
  const std::uint32_t first_missing = psn_plus(packet.psn, is_ack ? 1 : 0);
  std::deque<Request>& requests = qp_->unacknowledged;
  while (!requests.empty() && is_before(requests.front().psn, first_missing)) {
    requests.pop_front();
    qp_->retries = 0;
  }
  packet.syndrome == Syndrome::kSequenceError ? retry() : restart_timer();
}

// Goes back to the oldest request that is not acknowledged.
void EchoAdapter::retry() {
  if (++qp_->retries > kRetryCount) {
    qp_->unacknowledged.clear();
  }
  for (const Request& request : qp_->unacknowledged) {
    send_request(request);
  }
  restart_timer();
}

void EchoAdapter::send_request(const Request& request) {
  Packet& packet = packet_for_peer(request.opcode, request.psn);
  packet.ack_request = wire::ends_message(request.opcode);
  packet.payload = request.payload;
  packet.set_payload_size(request.payload_bytes);
  links_.send(kPort, packet);
}

void EchoAdapter::restart_timer() {
  ack_timeout_.cancel();
  if (!qp_->unacknowledged.empty()) {
    ack_timeout_.notify(sim::to_sc_time(kAckTimeout));
  }
}

// Fills in the LRH and the BTH. The link layer chooses the VL from the SL, which is 0.
Packet& EchoAdapter::packet_for_peer(wire::Opcode opcode, std::uint32_t psn) {
  Packet& packet = links_.new_packet();
  packet.dlid = qp_->peer.lid;
  packet.slid = links_.lid(kPort);
  packet.opcode = opcode;
  packet.pkey = links_.pkey(kPort, 0);
  packet.destination_qp = qp_->peer.qpn;
  packet.psn = psn;
  return packet;
}
