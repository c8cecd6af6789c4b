#pragma once

#include "verbena/host/driver/cm/messages.hpp"

namespace verbena::driver::cm {

// Whoever a connection is for. It must not call the agent back from here.
class Consumer {
 public:
  enum class Notice : std::uint8_t {
    kReplied,      // by a REP or a SIDR_REP
    kEstablished,  // for the passive end
    kRejected,
    kUnanswered,
    kDisconnected,
    kDisconnectUnanswered,
    kTimeWaitOver
  };

  // `message` is the cause, or else the last that this end sent.
  virtual void notify(Notice notice, const wire::Mad& message) = 0;

 protected:
  ~Consumer() = default;
};

// InfiniBand's connection protocol for one port. A service id resolution counts as a short
// connection. Calls that do not suit a connection's state throw EINVAL.
class Agent {
 public:
  enum class State : std::uint8_t {
    kReqSent,
    kReqReceived,
    kRepSent,
    kRepReceived,
    kEstablished,
    kDreqSent,
    kDreqReceived,
    kTimeWait,
    kSidrSent,
    kSidrReceived,
    kClosed  // never established, and kept only to answer duplicates
  };

  // Whom a request is for, or else why it is refused.
  struct Admission {
    Consumer* consumer = nullptr;
    RejectReason reason = RejectReason::kInvalidServiceId;
    // Without a consumer: the request gets no answer, so its sender repeats it. Linux does this
    // when a listener's backlog is full.
    bool may_retry = false;
  };
  using Admit = std::function<Admission(CommId, const wire::Mad& request)>;

  Agent(Device& device, const LocalPort& port, Admit admit)
      : device_(device), port_(port), admit_(std::move(admit)) {}

  void receive(const wire::Mad& message, const wire::MadAddress& from);

  // Sends a REQ or a SIDR_REQ.
  CommId request(Consumer& consumer, const wire::Mad& message, const Path& path);
  // Sends a REP or a SIDR_REP.
  void reply(CommId id, const wire::Mad& message);
  // Answers a REP with an RTU.
  void confirm(CommId id);
  // Data has arrived, so the RTU need not. EISCONN if it has.
  void establish(CommId id);
  void reject(CommId id, RejectReason reason, wire::ConstBytes private_data);
  // Sends a DREQ, or answers one. In any other state it does nothing.
  void disconnect(CommId id);
  // The consumer has gone. The other end is told in whatever way suits the state.
  void release(CommId id);
  // The same after a reset of the NIC, which a DREQ then gives as its cause.
  void release_after_reset(CommId id);

  State state(CommId id) const;

 private:
  using Origin = std::pair<Lid, CommId>;  // of a request

  struct CmConnection {
    CommId id;
    State state;
    wire::MadAddress peer;
    std::uint64_t transaction;
    Consumer* consumer = nullptr;
    CommId remote_id{};
    bool passive = false;
    bool was_reset = false;
    Qpn local_qp{};
    Qpn remote_qp{};
    wire::Mad last_sent{};
    unsigned retries_left = 0;
    std::uint32_t timers_set = 0;  // only the latest counts
  };

  void receive_request(const wire::Mad& request, const wire::MadAddress& from);
  void receive_duplicate(CmConnection& connection, const wire::Mad& message);
  void receive_rep(CmConnection& connection, const wire::Mad& rep);
  void receive_mra(CmConnection& connection, const wire::Mad& mra);
  void receive_rej(CmConnection& connection, const wire::Mad& rej);
  void receive_dreq(CmConnection& connection, const wire::Mad& dreq);
  void receive_stray(const wire::Mad& message, const wire::MadAddress& from);

  CmConnection& add(State state, const wire::MadAddress& peer, std::uint64_t transaction);
  CmConnection& in_state(CommId id, State state);
  CmConnection* addressee(const wire::Mad& message, Lid sender);
  std::uint64_t new_transaction();
  void refuse(CmConnection& connection, RejectReason reason, wire::ConstBytes private_data = {});
  void answer(const wire::Mad& message, const wire::MadAddress& from, wire::Mad response);
  void send(CmConnection& connection, wire::Mad message, State next);
  void enter(CmConnection& connection, State state);
  void set_timer(CmConnection& connection, Picoseconds delay);
  void time_out(CmConnection& connection);
  static void notify(const CmConnection& connection, Consumer::Notice notice,
                     const wire::Mad& message);

  Device& device_;
  const LocalPort& port_;
  Admit admit_;
  std::map<CommId, CmConnection> connections_;
  std::map<Origin, CommId> passive_;
  std::uint32_t connections_made_ = 0;
  std::uint32_t transactions_made_ = 0;
};

}  // namespace verbena::driver::cm
