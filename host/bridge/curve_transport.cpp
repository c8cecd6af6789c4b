// TCP with CURVE keys, through libzmq.

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <zmq.hpp>

#include "verbena/host/bridge/message.hpp"
#include "verbena/host/bridge/transport.hpp"

namespace verbena::bridge {
namespace {

constexpr const char* kMonitorEndpoint = "inproc://monitor";
constexpr int kKeepaliveSeconds = 10;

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

class CurveTransport final : public Transport {
 public:
  CurveTransport(const std::string& endpoint, const CurveKeys& keys) {
    dealer_.set(zmq::sockopt::linger, 0);
    dealer_.set(zmq::sockopt::reconnect_ivl, -1);
    dealer_.set(zmq::sockopt::curve_serverkey, keys.server_public);
    dealer_.set(zmq::sockopt::curve_publickey, keys.client_public);
    dealer_.set(zmq::sockopt::curve_secretkey, keys.client_secret);
    dealer_.set(zmq::sockopt::connect_timeout, kKeepaliveSeconds * 1000);
    dealer_.set(zmq::sockopt::tcp_keepalive, 1);
    dealer_.set(zmq::sockopt::tcp_keepalive_idle, kKeepaliveSeconds);
    dealer_.set(zmq::sockopt::tcp_keepalive_intvl, kKeepaliveSeconds);
    zmq_socket_monitor(dealer_.handle(), kMonitorEndpoint,
                       ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CLOSED);
    monitor_.connect(kMonitorEndpoint);
    dealer_.connect(endpoint);
  }

  ~CurveTransport() override {
    zmq_socket_monitor(dealer_.handle(), nullptr, 0);
    close(nudge_);
  }

  bool send(const std::string& frame) override {
    const auto attempt = [&] {
      return dealer_.send(zmq::buffer(frame), zmq::send_flags::dontwait);
    };
    while (!ended_ && !despite_signals(attempt)) {
      ended_ = has_input(monitor_);
      poll(nullptr, 0, 1);
    }
    // A socket's descriptor signals changes only, and sending may have swallowed one.
    if (ended_ || has_input(dealer_)) {
      eventfd_write(nudge_, 1);
    }
    return !ended_;
  }

  std::optional<std::string> receive() override {
    eventfd_t nudges = 0;
    eventfd_read(nudge_, &nudges);
    // Asked first, as the last frames may arrive together with the end of the connection.
    const bool disconnected = has_input(monitor_);
    zmq::message_t frame;
    if (despite_signals([&] { return dealer_.recv(frame, zmq::recv_flags::dontwait); })) {
      return frame.to_string();
    }
    ended_ = disconnected;
    return std::nullopt;
  }

  bool ended() const override { return ended_; }

  std::array<int, 3> descriptors() const override {
    return {dealer_descriptor_, monitor_descriptor_, nudge_};
  }

 private:
  zmq::context_t context_;
  zmq::socket_t dealer_{context_, zmq::socket_type::dealer};
  zmq::socket_t monitor_{context_, zmq::socket_type::pair};
  int dealer_descriptor_ = dealer_.get(zmq::sockopt::fd);
  int monitor_descriptor_ = monitor_.get(zmq::sockopt::fd);
  int nudge_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Transport> connect_curve(const std::string& endpoint, const CurveKeys& keys) {
  return despite_signals([&] { return std::make_unique<CurveTransport>(endpoint, keys); });
}

}  // namespace verbena::bridge
