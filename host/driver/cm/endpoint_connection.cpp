#include <cerrno>

#include "verbena/host/driver/cm/channel.hpp"
#include "verbena/host/driver/cm/endpoint.hpp"

// How an endpoint connects, is connected to and parts, and what its QP needs on the way.
namespace verbena::driver::cm {
namespace {

using wire::ConstBytes;
using wire::Mad;
namespace req = wire::cm::req;
namespace sidr_rep = wire::cm::sidr_rep;
namespace record = wire::sa::path_record;

ConstBytes private_data_of(const rdma_ucm_conn_param& parameters) {
  return {parameters.private_data, parameters.private_data_len};
}

req::Transport transport_of(QpKind kind) {
  return kind == QpKind::kUc ? req::Transport::kUc : req::Transport::kRc;
}

std::optional<RejectReason> fault_in(const Mad& request, QpKind kind, Gid own_gid) {
  const bool is_req = wire::mad::kAttribute.get(request) == req::kId;
  if (is_req == (kind == QpKind::kUd)) {
    return RejectReason::kInvalidServiceId;
  }
  if (!is_req) {
    return std::nullopt;
  }
  if (req::kTransport.get(request) != transport_of(kind)) {
    return RejectReason::kInvalidTransport;
  }
  if (req::kRemoteGid.get(request) != own_gid) {
    return RejectReason::kInvalidGid;
  }
  const Mtu mtu = req::kMtu.get(request);
  return mtu < Mtu::k256 || mtu > Mtu::k4096 ? std::optional(RejectReason::kInvalidMtu)
                                             : std::nullopt;
}

}  // namespace

Agent::Admission Endpoint::admit(Manager& device, CommId id, const Mad& request, const Ends& ends) {
  if (const auto fault = fault_in(request, kind_, device.port.gid())) {
    return {nullptr, *fault};
  }
  if (channel->unread_requests(*this) >= backlog_) {
    return {.reason = RejectReason::kConsumer, .may_retry = kind_ != QpKind::kUd};
  }
  Endpoint& child = channel->add(binding_.space, kind_);
  child.manager_ = &device;
  child.state_ = State::kConnecting;
  child.ends_ = ends;
  child.has_device_ = true;
  child.passive_ = true;
  child.ack_timeout_ = ack_timeout_;
  child.connection_ = id;
  const ConstBytes data = private_data_in(request).subspan(wire::cm::ip_header::kBytes);
  if (kind_ == QpKind::kUd) {
    channel->post_request(*this, child, datagram_event(EventType::kConnectRequest, 0, data));
  } else {
    child.path_ = return_path(request);
    child.take_offer(offer_in(request));
    child.local_.retry_count = child.remote_.retry_count;
    channel->post_request(*this, child,
                          connection_event(EventType::kConnectRequest, child.remote_, data));
  }
  return {&child};
}

void Endpoint::connect(const rdma_ucm_conn_param& parameters) {
  require(State::kRouteResolved);
  if (parameters.valid == 0) {
    throw FileError(EINVAL);
  }
  const IpHeader header = ip_header_for(ends_);
  std::vector<std::uint8_t> data(header.size() + parameters.private_data_len);
  std::ranges::copy(private_data_of(parameters), std::ranges::copy(header, data.begin()).out);
  local_ = offer_of(parameters, local_.starting_psn);
  const Path& path = path_.value();
  const Mad request = kind_ == QpKind::kUd ? make_sidr_req(service(), path, data)
                                           : make_req(service(), transport_of(kind_), path, local_,
                                                      manager_->port.node_guid(), data);
  connection_ = manager_->agent.request(*this, request, path);
  state_ = State::kConnecting;
}

void Endpoint::accept(const rdma_ucm_conn_param& parameters) {
  require(State::kConnecting);
  if (!passive_) {
    return manager_->agent.confirm(connection_);
  }
  if (parameters.valid == 0) {
    throw FileError(EINVAL);
  }
  Offer offer = offer_of(parameters, local_.starting_psn);
  offer.retry_count = remote_.retry_count;
  const ConstBytes data = private_data_of(parameters);
  manager_->agent.reply(connection_,
                        kind_ == QpKind::kUd
                            ? make_sidr_rep(service(), SidrStatus::kOk, offer.qp, qkey(), data)
                            : make_rep(offer, manager_->port.node_guid(), data));
  local_ = offer;
}

void Endpoint::reject(RejectReason reason, ConstBytes private_data) {
  require(State::kConnecting);
  if (kind_ == QpKind::kUd) {
    manager_->agent.reply(connection_,
                          make_sidr_rep(service(), SidrStatus::kRejected, {}, 0, private_data));
  } else {
    manager_->agent.reject(connection_, reason, private_data);
  }
}

void Endpoint::establish() {
  manager_->agent.establish(connection_);
}

void Endpoint::disconnect() {
  require(State::kConnecting);
  manager_->agent.disconnect(connection_);
}

// The program's verbs context is dead, so as in Linux each id on the device gets DEVICE_REMOVAL.
// rsocket ignores that event, and so a connection also ends with DISCONNECTED. Its DREQ is repeated
// until the port is back, which tells the other end.
void Endpoint::chip_was_reset(const Manager& device) {
  if (!has_device_ || manager_ != &device) {
    return;
  }
  const Agent::State was = manager_->agent.state(connection_);
  manager_->agent.release_after_reset(connection_);
  post(make_event(EventType::kDeviceRemoval));
  if (was == Agent::State::kEstablished || was == Agent::State::kDreqSent) {
    post(make_event(EventType::kDisconnected));
  }
}

ib_uverbs_qp_attr Endpoint::qp_attributes(QpStage stage) const {
  if (!has_device_ || stage > QpStage::kError) {
    throw FileError(EINVAL);
  }
  const LocalPort& port = manager_->port;
  if (kind_ == QpKind::kUd || state_ != State::kConnecting) {
    ib_uverbs_qp_attr attributes = init_attributes(
        port, port.pkey(), kind_ == QpKind::kUd ? std::optional(qkey()) : std::nullopt, {});
    attributes.qp_state = raw(stage);
    return attributes;
  }
  using enum Agent::State;
  const Agent::State progress = manager_->agent.state(connection_);
  const bool agreed = progress == kReqReceived || progress == kRepSent ||
                      progress == kRepReceived || progress == kEstablished;
  const Path& path = path_.value();
  const QpSetup setup{kind_,  path,    port,
                      local_, remote_, ack_timeout_.value_or(ack_timeout_of(path))};
  if (stage == QpStage::kInit && (agreed || progress == kReqSent)) {
    return init_attributes(port, record::kPKey.get(path), {}, local_.responder_resources);
  }
  if (!agreed || (stage != QpStage::kRtr && stage != QpStage::kRts)) {
    throw FileError(EINVAL);
  }
  return stage == QpStage::kRtr ? rtr_attributes(setup) : rts_attributes(setup);
}

void Endpoint::notify(Notice notice, const Mad& message) {
  switch (notice) {
    case Notice::kReplied:
      return kind_ == QpKind::kUd ? take_sidr_rep(message) : take_rep(message);
    case Notice::kEstablished:
      return post(make_event(EventType::kEstablished));
    case Notice::kRejected:
      return post(rejection_event(message));
    case Notice::kUnanswered:
      return post(make_event(EventType::kUnreachable, -ETIMEDOUT));
    case Notice::kDisconnected:
      if (wire::mad::kAttribute.get(message) == wire::cm::dreq::kId &&
          kDreqCause.get(message) == kSenderWasReset) {
        fail_qp_soon();
      }
      return post(make_event(EventType::kDisconnected));
    case Notice::kDisconnectUnanswered:
      return post(make_event(EventType::kDisconnected, -ETIMEDOUT));
    case Notice::kTimeWaitOver:
      return post(make_event(EventType::kTimeWaitExit));
  }
}

// Linux leaves it to the program to answer DISCONNECTED by failing its QP. perftest and a blocking
// rsocket do not, and would wait for ever for a peer that was reset. The delay lets rsocket's own
// thread take the event first, as the woken thread would otherwise go back to sleep.
void Endpoint::fail_qp_soon() const {
  constexpr Picoseconds kDelay = milliseconds(250);
  Driver& driver = manager_->driver;
  const ContextNumber qp{raw(local_.qp)};
  // The program may meanwhile have destroyed the QP, or connected it to another.
  const auto fail_if_unchanged = [&driver, qp, peer = remote_.qp](int error,
                                                                  const command::QueryQp& found) {
    if (error == 0 && found.values.state >= QpState::kRtr && found.values.peer == peer) {
      driver.verbs.submit(
          command::ModifyQp{qp, qp_attribute::kState, {}, {.state = QpState::kError}},
          [](int /*error*/, const command::ModifyQp& /*done*/) {});
    }
  };
  driver.device.call_at(driver.device.now() + kDelay, [&driver, qp, fail_if_unchanged] {
    driver.verbs.submit(command::QueryQp{qp}, fail_if_unchanged);
  });
}

void Endpoint::take_rep(const Mad& rep) {
  take_offer(offer_in(rep));
  post(connection_event(EventType::kConnectResponse, remote_, private_data_in(rep)));
}

void Endpoint::take_sidr_rep(const Mad& rep) {
  const SidrStatus status = sidr_rep::kStatus.get(rep);
  if (status != SidrStatus::kOk) {
    return post(datagram_event(EventType::kUnreachable, raw(status), private_data_in(rep)));
  }
  if (sidr_rep::kQKey.get(rep) != qkey()) {
    return post(make_event(EventType::kAddressError, -EINVAL));
  }
  Event event = datagram_event(EventType::kEstablished, 0, private_data_in(rep));
  event.param.ud.qp_num = raw(sidr_rep::kQpn.get(rep));
  event.param.ud.qkey = qkey();
  event.param.ud.ah_attr = address_vector(path_.value(), manager_->port);
  post(event);
}

// Each end serves as many reads as the other may have outstanding.
void Endpoint::take_offer(const Offer& remote) {
  remote_ = remote;
  local_.responder_resources = remote.initiator_depth;
  local_.initiator_depth = remote.responder_resources;
}

}  // namespace verbena::driver::cm
