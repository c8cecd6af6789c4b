#include "verbena/host/driver/cm/agent.hpp"

#include <cerrno>

#include "verbena/host/driver/file.hpp"

namespace verbena::driver::cm {
namespace {

using namespace wire;
using namespace wire::cm;
using Notice = Consumer::Notice;
using enum Agent::State;

constexpr unsigned kReqServiceTimeout = 24;  // 69 s, as in Linux
constexpr unsigned kRepServiceTimeout = 19;  // 2.1 s, as only a repeated REP mends a lost RTU
// As long as the other end may go on repeating itself.
constexpr Picoseconds kLingerTime = time_of(kResponseTimeout) * (kMaxRetries + 1);

constexpr bool awaits_answer(Agent::State state) {
  return state == kReqSent || state == kRepSent || state == kDreqSent || state == kSidrSent;
}

constexpr bool is_over(Agent::State state) {
  return state == kTimeWait || state == kClosed;
}

}  // namespace

CommId Agent::request(Consumer& consumer, const Mad& message, const Path& path) {
  const State state = mad::kAttribute.get(message) == req::kId ? kReqSent : kSidrSent;
  CmConnection& connection = add(state, port_.far_end(path), new_transaction());
  connection.consumer = &consumer;
  connection.local_qp = state == kReqSent ? req::kQpn.get(message) : Qpn{};
  send(connection, message, state);
  return connection.id;
}

void Agent::reply(CommId id, const Mad& message) {
  if (mad::kAttribute.get(message) == sidr_rep::kId) {
    return send(in_state(id, kSidrReceived), message, kClosed);
  }
  CmConnection& connection = in_state(id, kReqReceived);
  connection.local_qp = rep::kQpn.get(message);
  send(connection, message, kRepSent);
}

void Agent::confirm(CommId id) {
  send(in_state(id, kRepReceived), blank_message(rtu::kId), kEstablished);
}

void Agent::establish(CommId id) {
  if (state(id) == kEstablished) {
    throw FileError(EISCONN);
  }
  CmConnection& connection = in_state(id, kRepSent);
  enter(connection, kEstablished);
  notify(connection, Notice::kEstablished, connection.last_sent);
}

void Agent::reject(CommId id, RejectReason reason, ConstBytes private_data) {
  const State now = state(id);
  if (now != kReqSent && now != kReqReceived && now != kRepSent && now != kRepReceived) {
    throw FileError(EINVAL);
  }
  refuse(connections_.at(id), reason, private_data);
}

void Agent::disconnect(CommId id) {
  if (state(id) == kEstablished) {
    CmConnection& connection = connections_.at(id);
    Mad message = blank_message(dreq::kId);
    dreq::kRemoteQpn.set(message, connection.remote_qp);
    kDreqCause.set(message, connection.was_reset ? kSenderWasReset : 0);
    connection.transaction = new_transaction();
    send(connection, message, kDreqSent);
  } else if (state(id) == kDreqReceived) {
    send(connections_.at(id), blank_message(drep::kId), kTimeWait);
  }
}

void Agent::release(CommId id) {
  if (!connections_.contains(id)) {
    return;
  }
  CmConnection& connection = connections_.at(id);
  connection.consumer = nullptr;
  switch (connection.state) {
    case kReqSent:
      return refuse(connection, RejectReason::kTimeout);
    case kReqReceived:
    case kRepSent:
    case kRepReceived:
    case kSidrReceived:
      return refuse(connection, RejectReason::kConsumer);
    case kSidrSent:
      return enter(connection, kClosed);
    default:
      return disconnect(id);
  }
}

void Agent::release_after_reset(CommId id) {
  if (const auto found = connections_.find(id); found != connections_.end()) {
    found->second.was_reset = true;
    release(id);
  }
}

Agent::State Agent::state(CommId id) const {
  const auto found = connections_.find(id);
  return found == connections_.end() ? kClosed : found->second.state;
}

void Agent::receive(const Mad& message, const MadAddress& from) {
  const AttributeId attribute = mad::kAttribute.get(message);
  if (attribute == req::kId || attribute == sidr_req::kId) {
    return receive_request(message, from);
  }
  CmConnection* const connection = addressee(message, from.lid);
  if (connection == nullptr) {
    receive_stray(message, from);
  } else if (attribute == rep::kId) {
    receive_rep(*connection, message);
  } else if (attribute == mra::kId) {
    receive_mra(*connection, message);
  } else if (attribute == rej::kId) {
    receive_rej(*connection, message);
  } else if (attribute == dreq::kId) {
    receive_dreq(*connection, message);
  } else if (attribute == rtu::kId && connection->state == kRepSent) {
    establish(connection->id);
  } else if (attribute == drep::kId && connection->state == kDreqSent) {
    enter(*connection, kTimeWait);
    notify(*connection, Notice::kDisconnected, message);
  } else if (attribute == sidr_rep::kId && connection->state == kSidrSent) {
    enter(*connection, kClosed);
    notify(*connection, Notice::kReplied, message);
  }
}

void Agent::receive_request(const Mad& request, const MadAddress& from) {
  const Origin origin{from.lid, kLocalId.get(request)};
  if (const auto known = passive_.find(origin); known != passive_.end()) {
    return receive_duplicate(connections_.at(known->second), request);
  }
  const bool is_req = mad::kAttribute.get(request) == req::kId;
  CmConnection& connection =
      add(is_req ? kReqReceived : kSidrReceived, from, mad::kTransactionId.get(request));
  connection.passive = true;
  connection.remote_id = origin.second;
  connection.remote_qp = is_req ? req::kQpn.get(request) : Qpn{};
  if (!is_req) {
    connection.last_sent = make_sidr_rep(service_in(request), SidrStatus::kRejected);
  }
  passive_.emplace(origin, connection.id);
  const Admission admission = admit_(connection.id, request);
  connection.consumer = admission.consumer;
  if (admission.may_retry) {
    passive_.erase(origin);
    connections_.erase(CommId{connection.id});
  } else if (connection.consumer == nullptr) {
    refuse(connection, admission.reason);
  }
}

// Of a REQ, a SIDR_REQ or a REP: our answer was lost, or our consumer is slow to give one.
void Agent::receive_duplicate(CmConnection& connection, const Mad& message) {
  const AttributeId last = mad::kAttribute.get(connection.last_sent);
  if (connection.state == kReqReceived || connection.state == kRepReceived) {
    Mad receipt = blank_message(mra::kId);
    kLocalId.set(receipt, connection.id);
    kSubject.set(receipt, connection.passive ? Subject::kReq : Subject::kRep);
    mra::kServiceTimeout.set(receipt, connection.passive ? kReqServiceTimeout : kRepServiceTimeout);
    answer(message, connection.peer, receipt);
  } else if (connection.state == kRepSent || last == rtu::kId || last == rej::kId ||
             (connection.state == kClosed && last == sidr_rep::kId)) {
    device_.post_mad(port_.number(), connection.last_sent, connection.peer);
  }
}

void Agent::receive_rep(CmConnection& connection, const Mad& rep) {
  if (connection.state == kReqSent) {
    connection.remote_id = kLocalId.get(rep);
    connection.remote_qp = rep::kQpn.get(rep);
    enter(connection, kRepReceived);
    notify(connection, Notice::kReplied, rep);
  } else if (!connection.passive) {
    receive_duplicate(connection, rep);
  }
}

void Agent::receive_mra(CmConnection& connection, const Mad& mra) {
  const Subject subject = kSubject.get(mra);
  if ((connection.state == kReqSent && subject == Subject::kReq) ||
      (connection.state == kRepSent && subject == Subject::kRep)) {
    set_timer(connection, time_of(mra::kServiceTimeout.get(mra)) + time_of(kResponseTimeout));
  }
}

void Agent::receive_rej(CmConnection& connection, const Mad& rej) {
  const State was = connection.state;
  if (was == kDreqSent) {
    // The other end gave up before our RTU came. The consumer waits for the end of its DREQ.
    enter(connection, kTimeWait);
    notify(connection, Notice::kDisconnected, rej);
  } else if (!is_over(was) && was != kDreqReceived && was != kSidrSent && was != kSidrReceived) {
    enter(connection, was == kEstablished ? kTimeWait : kClosed);
    notify(connection, Notice::kRejected, rej);
  }
}

void Agent::receive_dreq(CmConnection& connection, const Mad& dreq) {
  if (dreq::kRemoteQpn.get(dreq) != connection.local_qp) {
    return;
  }
  if (is_over(connection.state)) {
    return receive_stray(dreq, connection.peer);
  }
  if (connection.state == kRepSent) {
    establish(connection.id);  // only an end that has sent its RTU can send a DREQ
  }
  const State was = connection.state;
  if (was != kEstablished && was != kDreqSent) {
    return;
  }
  connection.transaction = mad::kTransactionId.get(dreq);
  enter(connection, kDreqReceived);
  if (was == kDreqSent) {
    disconnect(connection.id);  // the two crossed, and our consumer has already had its say
  }
  notify(connection, Notice::kDisconnected, dreq);
}

// For a connection that is gone. The answer spares the sender its retries.
void Agent::receive_stray(const Mad& message, const MadAddress& from) {
  const AttributeId attribute = mad::kAttribute.get(message);
  if (attribute == dreq::kId || attribute == rep::kId) {
    Mad response = attribute == dreq::kId ? blank_message(drep::kId)
                                          : make_rej(Subject::kRep, RejectReason::kInvalidCommId);
    kLocalId.set(response, kRemoteId.get(message));
    answer(message, from, response);
  }
}

Agent::CmConnection& Agent::add(State state, const MadAddress& peer, std::uint64_t transaction) {
  // Scattered, so that the two ends' ids differ in a capture.
  constexpr std::uint32_t kSpread = 0x9E37'79B1;
  CommId id{};
  while (id == CommId{} || connections_.contains(id)) {
    id = CommId{++connections_made_ * kSpread + raw(peer.lid)};
  }
  return connections_.emplace(id, CmConnection{id, state, peer, transaction}).first->second;
}

Agent::CmConnection& Agent::in_state(CommId id, State state) {
  if (this->state(id) != state) {
    throw FileError(EINVAL);
  }
  return connections_.at(id);
}

Agent::CmConnection* Agent::addressee(const Mad& message, Lid sender) {
  const AttributeId attribute = mad::kAttribute.get(message);
  const CommId senders_id = kLocalId.get(message);
  CommId id = attribute == sidr_rep::kId ? senders_id : kRemoteId.get(message);
  // One who withdraws a REQ does not know our id.
  if (const auto known = passive_.find({sender, senders_id});
      attribute == rej::kId && id == CommId{} && known != passive_.end()) {
    id = known->second;
  }
  const auto found = connections_.find(id);
  if (found == connections_.end() || found->second.peer.lid != sender ||
      (found->second.remote_id != CommId{} && found->second.remote_id != senders_id)) {
    return nullptr;
  }
  return &found->second;
}

std::uint64_t Agent::new_transaction() {
  return raw(port_.node_guid()) << 32 | ++transactions_made_;
}

void Agent::refuse(CmConnection& connection, RejectReason reason, ConstBytes private_data) {
  if (connection.state == kSidrReceived) {
    Mad refusal = connection.last_sent;
    if (reason == RejectReason::kInvalidServiceId) {
      sidr_rep::kStatus.set(refusal, SidrStatus::kUnsupported);
    }
    return send(connection, refusal, kClosed);
  }
  const Subject answered = connection.passive ? Subject::kReq : Subject::kRep;
  Mad refusal =
      make_rej(awaits_answer(connection.state) ? Subject::kOther : answered, reason, private_data);
  if (reason == RejectReason::kTimeout) {
    rej::kInfoBytes.set(refusal, sizeof(Guid));
    rej::kCaGuid.set(refusal, port_.node_guid());
  }
  send(connection, refusal, kClosed);
}

void Agent::answer(const Mad& message, const MadAddress& from, Mad response) {
  mad::kTransactionId.set(response, mad::kTransactionId.get(message));
  kRemoteId.set(response, kLocalId.get(message));
  device_.post_mad(port_.number(), response, from);
}

// Not through MadLayer::send(), which would change the transaction id that an answer must echo.
void Agent::send(CmConnection& connection, Mad message, State next) {
  const AttributeId attribute = mad::kAttribute.get(message);
  mad::kTransactionId.set(message, connection.transaction);
  kLocalId.set(message, attribute == sidr_rep::kId ? connection.remote_id : connection.id);
  if (attribute != sidr_req::kId && attribute != sidr_rep::kId) {
    kRemoteId.set(message, connection.remote_id);
  }
  connection.last_sent = message;
  device_.post_mad(port_.number(), message, connection.peer);
  enter(connection, next);
}

void Agent::enter(CmConnection& connection, State state) {
  connection.state = state;
  connection.retries_left = awaits_answer(state) ? kMaxRetries : 0;
  ++connection.timers_set;
  if (awaits_answer(state) || is_over(state)) {
    set_timer(connection, is_over(state) ? kLingerTime : time_of(kResponseTimeout));
  }
}

void Agent::set_timer(CmConnection& connection, Picoseconds delay) {
  device_.call_at(device_.now() + delay,
                  [this, id = connection.id, timer = ++connection.timers_set] {
                    const auto found = connections_.find(id);
                    if (found != connections_.end() && found->second.timers_set == timer) {
                      time_out(found->second);
                    }
                  });
}

void Agent::time_out(CmConnection& connection) {
  if (connection.retries_left > 0) {
    --connection.retries_left;
    device_.post_mad(port_.number(), connection.last_sent, connection.peer);
    set_timer(connection, time_of(kResponseTimeout));
  } else if (connection.state == kDreqSent) {
    enter(connection, kTimeWait);
    notify(connection, Notice::kDisconnectUnanswered, connection.last_sent);
  } else if (awaits_answer(connection.state)) {
    if (connection.state == kSidrSent) {
      enter(connection, kClosed);
    } else {
      refuse(connection, RejectReason::kTimeout);
    }
    notify(connection, Notice::kUnanswered, connection.last_sent);
  } else {
    if (connection.state == kTimeWait) {
      notify(connection, Notice::kTimeWaitOver, connection.last_sent);
    }
    if (connection.passive) {
      passive_.erase({connection.peer.lid, connection.remote_id});
    }
    connections_.erase(CommId{connection.id});
  }
}

void Agent::notify(const CmConnection& connection, Notice notice, const Mad& message) {
  if (connection.consumer != nullptr) {
    connection.consumer->notify(notice, message);
  }
}

}  // namespace verbena::driver::cm
