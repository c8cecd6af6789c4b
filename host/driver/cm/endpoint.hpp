#pragma once

#include "verbena/host/driver/cm/abi.hpp"
#include "verbena/host/driver/cm/manager.hpp"

namespace verbena::driver::cm {

class Channel;

// An rdma_cm id: like a socket, it binds and then listens or connects. Its calls throw FileError.
// Those that are virtual differ on iWARP.
class Endpoint : private Consumer {
 public:
  enum class Handle : std::uint32_t {};

  // A multicast group that it has joined, or asked to.
  struct Membership {
    std::uint64_t uid;
    std::uint32_t events_read = 0;
  };

  Endpoint(Manager& manager, Channel& its_channel, PortSpace space, QpKind kind);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  virtual ~Endpoint();

  void bind(const Address& address);
  void resolve_address(const Address& source, const Address& destination);
  virtual void resolve_route(Picoseconds timeout);
  void set_route(const Path& path);
  virtual void listen(std::uint32_t backlog);
  // For a listener: makes an endpoint for a request, if it can take it.
  virtual Agent::Admission admit(Manager& device, CommId id, const wire::Mad& request,
                                 const Ends& ends);

  virtual void connect(const rdma_ucm_conn_param& parameters);
  virtual void accept(const rdma_ucm_conn_param& parameters);
  virtual void reject(RejectReason reason, wire::ConstBytes private_data);
  virtual void establish();
  virtual void disconnect();
  void chip_was_reset(const Manager& device);

  Groups::MemberId join(const Address& group, JoinState state, std::uint64_t member_uid);
  void leave(Groups::MemberId member);

  void set_type_of_service(std::uint8_t type) { type_of_service_ = type; }
  void set_reusable(bool reusable);
  void set_own_family_only(bool only);
  void set_ack_timeout(std::uint8_t exponent);

  rdma_ucm_query_route_resp route() const;
  virtual ib_uverbs_qp_attr qp_attributes(QpStage stage) const;

  // What its channel keeps of it.
  const Handle handle;
  Channel* channel;
  std::uint64_t uid = 0;  // the program's name for it; 0 until a request is accepted
  std::uint32_t events_read = 0;
  std::map<Groups::MemberId, Membership> memberships;

 protected:
  enum class State : std::uint8_t {
    kIdle,
    kBound,
    kListening,
    kAddressResolved,
    kResolvingRoute,
    kRouteResolved,
    kConnecting  // and all that follows, of which the agent knows
  };

  void require(State state) const;
  void post(const Event& event);

  Manager* manager_;  // of its device; until it has one, of the program's first
  State state_ = State::kIdle;
  Binding binding_;
  Ends ends_;
  bool has_device_ = false;
  std::uint32_t backlog_ = 0;

 private:
  void notify(Notice notice, const wire::Mad& message) override;
  void fail_qp_soon() const;
  void take_rep(const wire::Mad& rep);
  void take_sidr_rep(const wire::Mad& rep);
  void take_offer(const Offer& remote);
  void restrict_family(const Address& local);
  ServiceId service() const;
  std::uint32_t qkey() const;

  QpKind kind_;
  bool passive_ = false;

  std::uint8_t type_of_service_ = 0;
  std::optional<bool> own_family_only_;
  std::optional<std::uint8_t> ack_timeout_;

  Gid remote_gid_;
  LocalPort::QueryId route_query_{};
  std::optional<Path> path_;
  CommId connection_{};
  Offer local_;
  Offer remote_;
};

}  // namespace verbena::driver::cm
