// The half of Socket that talks to the connection manager.

#include "verbena/host/rsocket/socket.hpp"

namespace verbena::rsocket {
namespace {

constexpr int kResolveTimeoutMs = 10'000;
// The most that the fields hold. For RNR, that means without end.
constexpr std::uint8_t kRetries = 7;

rdma_conn_param parameters(const std::vector<std::uint8_t>& greeting) {
  return {.private_data = greeting.data(),
          .private_data_len = static_cast<std::uint8_t>(greeting.size()),
          .flow_control = 1,
          .retry_count = kRetries,
          .rnr_retry_count = kRetries};
}

}  // namespace

// A copy, because an id cannot move or be destroyed before its event is acknowledged.
struct Socket::CmEvent {
  explicit CmEvent(rdma_cm_event* event) : type(event->event), id(event->id) {
    const Owned<rdma_cm_event, rdma_ack_cm_event> owner(event);
    const auto* data = static_cast<const std::uint8_t*>(event->param.conn.private_data);
    if (data != nullptr) {
      private_data.assign(data, data + event->param.conn.private_data_len);
    }
  }

  rdma_cm_event_type type;
  rdma_cm_id* id;
  std::vector<std::uint8_t> private_data;
};

Socket::Socket(int family) : Socket(family, {}, nullptr) {}

Socket::Socket(int family, const Options& options, CmId id)
    : family_(family),
      options_(options),
      channel_(checked(rdma_create_event_channel())),
      id_(std::move(id)) {
  if (id_) {
    checked(rdma_migrate_id(id_.get(), channel_.get()));
  } else {
    rdma_cm_id* created = nullptr;
    checked(rdma_create_id(channel_.get(), &created, nullptr, RDMA_PS_TCP));
    id_.reset(created);
  }
  make_nonblocking(channel_->fd);
}

void Socket::bind(const sockaddr* address) {
  const auto lock = enter();
  require(state_ == State::kIdle, EINVAL);
  checked(rdma_bind_addr(id_.get(), const_cast<sockaddr*>(address)));
}

void Socket::listen(int backlog) {
  const auto lock = enter();
  if (state_ != State::kListening) {
    require(state_ == State::kIdle, EINVAL);
    checked(rdma_listen(id_.get(), backlog));
    state_ = State::kListening;
  }
}

std::shared_ptr<Socket> Socket::accept() {
  const auto lock = enter();
  require(state_ == State::kListening, error_ != 0 ? error_ : EINVAL);
  if (accepted_) {
    wake_sleepers();
  }
  return std::move(accepted_);
}

void Socket::connect(const sockaddr* address) {
  const auto lock = enter();
  if (state_ == State::kConnecting) {
    or_end([&] { take_cm_events(); });
  }
  require(error_ == 0, error_);
  require(state_ != State::kConnecting, EALREADY);
  require(state_ == State::kIdle, state_ == State::kListening ? EINVAL : EISCONN);
  checked(rdma_resolve_addr(id_.get(), nullptr, const_cast<sockaddr*>(address), kResolveTimeoutMs));
  state_ = State::kConnecting;
}

void Socket::set_option(int level, int name, int value) {
  const auto lock = enter();
  if (level == SOL_SOCKET && name == SO_REUSEADDR) {
    checked(
        rdma_set_option(id_.get(), RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &value, sizeof value));
    return;
  }
  Options changed = options_;
  changed.set(level, name, value);
  require(state_ == State::kIdle || state_ == State::kListening, EISCONN);
  options_ = changed;
}

sockaddr_storage Socket::local_address() {
  const auto lock = enter();
  sockaddr_storage address = id_->route.addr.src_storage;
  address.ss_family = static_cast<sa_family_t>(family_);
  return address;
}

sockaddr_storage Socket::peer_address() {
  const auto lock = enter();
  require(stream_ && state_ != State::kConnecting, ENOTCONN);
  return id_->route.addr.dst_storage;
}

// A listener takes one request at a time, and leaves the rest in the CM's backlog.
void Socket::take_cm_events() {
  while (!accepted_) {
    rdma_cm_event* event = nullptr;
    if (rdma_get_cm_event(channel_.get(), &event) != 0) {
      require(errno == EAGAIN || errno == EINTR, ENETDOWN);
      return;
    }
    wake_sleepers();
    handle(CmEvent(event));
  }
}

void Socket::handle(const CmEvent& event) {
  switch (event.type) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
      checked(rdma_resolve_route(id_.get(), kResolveTimeoutMs));
      break;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
      send_request();
      break;
    case RDMA_CM_EVENT_CONNECT_REQUEST:
      take_request(event);
      break;
    case RDMA_CM_EVENT_ESTABLISHED:
      establish(event);
      break;
    case RDMA_CM_EVENT_ADDR_ERROR:
    case RDMA_CM_EVENT_ROUTE_ERROR:
      fail(EHOSTUNREACH);
    case RDMA_CM_EVENT_UNREACHABLE:
      fail(ETIMEDOUT);
    case RDMA_CM_EVENT_REJECTED:
      fail(state_ == State::kConnecting ? ECONNREFUSED : ECONNRESET);
    case RDMA_CM_EVENT_CONNECT_ERROR:
      fail(ECONNABORTED);
    case RDMA_CM_EVENT_DEVICE_REMOVAL:
      fail(ENETDOWN);
    case RDMA_CM_EVENT_DISCONNECTED:
      // A peer that left in good order has said so in a message, which may still be queued.
      progress();
      end(ECONNRESET);
      break;
    default:
      break;
  }
}

void Socket::send_request() {
  stream_.emplace(id_.get(), options_);
  const auto greeting = encode_greeting(stream_->greeting(), Role::kRequest).value();
  rdma_conn_param request = parameters(greeting);
  checked(rdma_connect(id_.get(), &request));
}

void Socket::take_request(const CmEvent& event) {
  CmId id(event.id);
  const auto peer = decode_greeting(event.private_data, Role::kRequest, options_.encoding);
  if (!peer) {
    rdma_reject(id.get(), nullptr, 0);
    return;
  }
  const int family = id->route.addr.src_addr.sa_family;
  try {
    std::shared_ptr<Socket> socket(new Socket(family, options_, std::move(id)));
    socket->reply(*peer);
    accepted_ = std::move(socket);
  } catch (const std::system_error&) {
    // Destroying the id has rejected the request. That is the caller's loss, not the listener's.
  }
}

void Socket::reply(const Greeting& peer) {
  stream_.emplace(id_.get(), options_);
  stream_->meet(peer);
  const auto greeting = encode_greeting(stream_->greeting(), Role::kReply).value();
  rdma_conn_param response = parameters(greeting);
  checked(rdma_accept(id_.get(), &response));
  state_ = State::kAccepting;
}

void Socket::establish(const CmEvent& event) {
  if (state_ == State::kConnecting) {
    const auto peer = decode_greeting(event.private_data, Role::kReply, options_.encoding);
    require(peer.has_value(), EPROTO);
    stream_->meet(*peer);
  } else if (state_ != State::kAccepting) {
    return;
  }
  state_ = State::kConnected;
  stream_->start();
}

void Socket::end(int error) {
  if (state_ == State::kEnded) {
    return;
  }
  state_ = State::kEnded;
  // Once both directions have ended in good order, losing the connection loses nothing.
  if (!stream_ || stream_->is_reading() || stream_->is_writing()) {
    error_ = error;
  }
  if (stream_) {
    stream_->stop();
    rdma_disconnect(id_.get());
  }
  wake_sleepers();
}

void Socket::close() {
  const auto lock = enter();
  end(ECONNABORTED);
  state_ = State::kClosed;
  accepted_.reset();
  stream_.reset();
  id_.reset();
  wake_sleepers();
}

}  // namespace verbena::rsocket
