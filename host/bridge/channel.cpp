#include "verbena/host/bridge/channel.hpp"

#include <poll.h>

#include <zmq.hpp>

namespace verbena::bridge {
namespace {

constexpr const char* kMonitorEndpoint = "inproc://monitor";
constexpr int kEndings = ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CLOSED;

// A signal may interrupt even a call that does not wait.
template <class Action>
auto despite_signals(Action action) {
  for (;;) {
    try {
      return action();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) {
        throw BridgeError(error.what());
      }
    }
  }
}

bool has_input(const zmq::socket_t& socket) {
  return (despite_signals([&] { return socket.get(zmq::sockopt::events); }) & ZMQ_POLLIN) != 0;
}

}  // namespace

struct Channel::Sockets {
  zmq::context_t context;
  zmq::socket_t bridge{context, zmq::socket_type::dealer};
  zmq::socket_t monitor{context, zmq::socket_type::pair};
};

Channel::Channel(const FabricAddress& address) : sockets_(std::make_unique<Sockets>()) {
  constexpr int kKeepaliveSeconds = 10;
  zmq::socket_t& bridge = sockets_->bridge;
  despite_signals([&] {
    bridge.set(zmq::sockopt::linger, 0);
    // A simulator that came back would know nothing of this program.
    bridge.set(zmq::sockopt::reconnect_ivl, -1);
    if (address.keys) {
      bridge.set(zmq::sockopt::curve_serverkey, address.keys->server_public);
      bridge.set(zmq::sockopt::curve_publickey, address.keys->client_public);
      bridge.set(zmq::sockopt::curve_secretkey, address.keys->client_secret);
      bridge.set(zmq::sockopt::connect_timeout, kKeepaliveSeconds * 1000);
      bridge.set(zmq::sockopt::tcp_keepalive, 1);
      bridge.set(zmq::sockopt::tcp_keepalive_idle, kKeepaliveSeconds);
      bridge.set(zmq::sockopt::tcp_keepalive_intvl, kKeepaliveSeconds);
    }
    if (zmq_socket_monitor(bridge.handle(), kMonitorEndpoint, kEndings) != 0) {
      throw zmq::error_t();
    }
    sockets_->monitor.connect(kMonitorEndpoint);
    bridge.connect(address.endpoint);
  });
  descriptors_ = {bridge.get(zmq::sockopt::fd), sockets_->monitor.get(zmq::sockopt::fd)};
  call({{.kind = Kind::kHello, .value = kProtocolVersion}, std::string(kGreeting)});
  greeted_ = true;
}

Channel::~Channel() {
  zmq_socket_monitor(sockets_->bridge.handle(), nullptr, 0);
}

void Channel::send(const Message& message) {
  const std::string frame = encode(message);
  const auto try_to_send = [&] {
    return sockets_->bridge.send(zmq::buffer(frame), zmq::send_flags::dontwait);
  };
  while (!failure_.empty() || !despite_signals(try_to_send)) {
    check_connection();
    poll(nullptr, 0, 1);
  }
}

CallId Channel::send_call(Message message) {
  message.call = CallId{++calls_};
  send(message);
  return message.call;
}

std::optional<Message> Channel::receive() {
  zmq::message_t frame;
  if (!despite_signals([&] { return sockets_->bridge.recv(frame, zmq::recv_flags::dontwait); })) {
    return std::nullopt;
  }
  Message message = decode(frame.to_string_view());
  if (message.kind == Kind::kRefusal) {
    failure_ = "the simulator refused this program: " + message.body;
    throw BridgeError(failure_);
  }
  return message;
}

Message Channel::call(Message message) {
  const CallId id = send_call(std::move(message));
  for (;; wait()) {
    while (std::optional<Message> reply = receive()) {
      if (reply->kind == Kind::kReply && reply->call == id) {
        return *reply;
      }
    }
    check_connection();
  }
}

void Channel::check_connection() {
  if (failure_.empty() && has_input(sockets_->monitor)) {
    failure_ = greeted_ ? "the simulator has gone"
                        : "the simulator is not running, or does not accept these keys";
  }
  if (!failure_.empty()) {
    throw BridgeError(failure_);
  }
}

void Channel::wait() const {
  std::array<pollfd, 2> watched{{{descriptors_[0], POLLIN}, {descriptors_[1], POLLIN}}};
  poll(watched.data(), watched.size(), -1);
}

}  // namespace verbena::bridge
