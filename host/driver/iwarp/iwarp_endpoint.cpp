#include "verbena/host/driver/iwarp/iwarp_endpoint.hpp"

#include <cerrno>

#include "verbena/host/driver/cm/channel.hpp"
#include "verbena/host/driver/uverbs/objects.hpp"

namespace verbena::driver::cm {
namespace {

Event mpa_event(const MpaConnection& connection, EventType type, int error,
                wire::ConstBytes private_data) {
  const MpaConnection::ReadDepths peer = connection.peer_read_depths();
  Event event = connection_event(
      type, {.responder_resources = peer.inbound, .initiator_depth = peer.outbound},
      private_data.first(std::min<std::size_t>(private_data.size(), UINT8_MAX)));
  event.status = static_cast<std::uint32_t>(-error);
  return event;
}

EventType failure_for(int error) {
  if (error == ECONNREFUSED || error == ECONNRESET) {
    return EventType::kRejected;
  }
  return error == ETIMEDOUT || error == EHOSTUNREACH ? EventType::kUnreachable
                                                     : EventType::kConnectError;
}

Address address_of(Address::Family family, Ipv4Address host, TcpPort port) {
  Address address{family, raw(port)};
  address.set_ipv4(host);
  return address;
}

}  // namespace

IwarpEndpoint::IwarpEndpoint(Manager& manager, Channel& its_channel)
    : Endpoint(manager, its_channel, PortSpace::kTcp, QpKind::kRc) {}

// The interface finds the path, when it connects.
void IwarpEndpoint::resolve_route(Picoseconds /*timeout*/) {
  require(State::kAddressResolved);
  state_ = State::kRouteResolved;
  post(make_event(EventType::kRouteResolved));
}

void IwarpEndpoint::listen(std::uint32_t backlog) {
  Endpoint::listen(backlog);
  for (Manager* const device : channel->devices()) {
    if (binding_.device != nullptr && binding_.device != device) {
      continue;
    }
    listeners_.push_back(OffloadDriver::of(device->driver)
                             ->listen(TcpPort{ends_.local.port}, {[this, device](SocketPtr socket) {
                                        take_syn(device->driver, std::move(socket));
                                      }},
                                      MpaConnection::socket_options()));
    if (!listeners_.back()) {
      listeners_.clear();
      binding_.listening = false;
      state_ = State::kBound;
      throw FileError(EADDRINUSE);
    }
  }
}

// InfiniBand's requests are not for it.
Agent::Admission IwarpEndpoint::admit(Manager& /*device*/, CommId /*id*/,
                                      const wire::Mad& /*request*/, const Ends& /*ends*/) {
  return {};
}

void IwarpEndpoint::take_syn(Driver& driver, SocketPtr socket) {
  if (callers_.size() + channel->unread_requests(*this) < backlog_) {
    Observer& observer = *this;
    auto caller = std::make_unique<MpaConnection>(driver, observer, std::move(socket));
    const MpaConnection* const key = caller.get();
    callers_.emplace(key, std::move(caller));
  }
}

void IwarpEndpoint::requested(MpaConnection& connection, wire::ConstBytes private_data) {
  auto& child = dynamic_cast<IwarpEndpoint&>(channel->add(PortSpace::kTcp, QpKind::kRc));
  const FourTuple& tuple = connection.tuple();
  if (Manager* const device = channel->device_with(tuple.local_address)) {
    child.manager_ = device;
  }
  child.state_ = State::kConnecting;
  child.ends_ = {address_of(ends_.local.family, tuple.local_address, tuple.local_port),
                 address_of(ends_.local.family, tuple.peer_address, tuple.peer_port)};
  child.has_device_ = true;
  child.mpa_ = std::move(callers_.extract(&connection).mapped());
  connection.set_observer(child);
  channel->post_request(*this, child,
                        mpa_event(connection, EventType::kConnectRequest, 0, private_data));
}

MpaConnection::Offer IwarpEndpoint::offer_from(const rdma_ucm_conn_param& parameters) const {
  const auto* const qp =
      dynamic_cast<const Qp*>(manager_->driver.verbs.find(ContextNumber{parameters.qp_num}));
  if (parameters.valid == 0 || qp == nullptr || qp->type != QpType::kIwarp ||
      std::max(parameters.initiator_depth, parameters.responder_resources) > kMaxReadsOutstanding) {
    throw FileError(EINVAL);
  }
  const wire::ConstBytes data(parameters.private_data, parameters.private_data_len);
  return {{.qp = qp->number,
           .domain = qp->domain,
           .send_cq = qp->send_cq,
           .receive_cq = qp->receive_cq,
           .outbound_reads = parameters.initiator_depth,
           .inbound_reads = parameters.responder_resources},
          {data.begin(), data.end()}};
}

void IwarpEndpoint::connect(const rdma_ucm_conn_param& parameters) {
  // perftest connects while its server is only about to listen.
  constexpr Picoseconds kPatience = milliseconds(500);
  require(State::kRouteResolved);
  const auto peer = ends_.remote.host(manager_->driver.directory);
  if (!peer) {
    throw FileError(EHOSTUNREACH);
  }
  const MpaConnection::Target target{.address = peer->address,
                                     .port = TcpPort{ends_.remote.port},
                                     .local_port = TcpPort{ends_.local.port},
                                     .patience = kPatience};
  Observer& observer = *this;
  mpa_ =
      std::make_unique<MpaConnection>(manager_->driver, observer, target, offer_from(parameters));
  state_ = State::kConnecting;
}

void IwarpEndpoint::accept(const rdma_ucm_conn_param& parameters) {
  require(State::kConnecting);
  if (!mpa_->accept(offer_from(parameters))) {
    throw FileError(is_bound_to_qp_ ? EINVAL : ECONNRESET);
  }
  is_bound_to_qp_ = true;
}

void IwarpEndpoint::reject(RejectReason /*reason*/, wire::ConstBytes private_data) {
  require(State::kConnecting);
  if (!mpa_->reject(private_data)) {
    throw FileError(EINVAL);
  }
}

// There is no RTU whose loss this would make up for.
void IwarpEndpoint::establish() {
  require(State::kConnecting);
}

void IwarpEndpoint::disconnect() {
  require(State::kConnecting);
  mpa_->close();
}

// RDMA_INIT, and not the program, brings the QP to RTS.
ib_uverbs_qp_attr IwarpEndpoint::qp_attributes(QpStage stage) const {
  constexpr std::uint32_t kPeerRights = raw(Access::kRemoteWrite) | raw(Access::kRemoteRead);
  if (!has_device_ || stage > QpStage::kRts) {
    throw FileError(EINVAL);
  }
  const std::uint32_t idle = qp_attribute::kState | qp_attribute::kAccess;
  return {.qp_attr_mask = qp_attribute::kPort | (stage == QpStage::kRts ? 0 : idle),
          .qp_state = raw(stage),
          .qp_access_flags = mpa_ ? kPeerRights : 0,
          .port_num = raw(manager_->driver.directory.self().port)};
}

void IwarpEndpoint::established(MpaConnection& connection, wire::ConstBytes private_data) {
  is_bound_to_qp_ = true;
  post(mpa_event(connection, EventType::kEstablished, 0, private_data));
}

void IwarpEndpoint::ended(MpaConnection& connection, int error, wire::ConstBytes private_data) {
  if (callers_.erase(&connection) == 0) {
    post(is_bound_to_qp_ ? make_event(EventType::kDisconnected, -error)
                         : mpa_event(connection, failure_for(error), error, private_data));
  }
}

}  // namespace verbena::driver::cm
