#include "verbena/host/bridge/dealer.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <utility>

#include "verbena/host/bridge/zmq_calls.hpp"

namespace verbena::bridge {
namespace {

constexpr const char* kMonitorEndpoint = "inproc://monitor";
constexpr int kKeepaliveSeconds = 10;

// Under the simulated clock, reading the time stamp counter traps. libzmq reads it, and its threads
// would inherit the trap while they block its signal.
class RealTimeStamps {
 public:
  RealTimeStamps() {
    if (prctl(PR_GET_TSC, &mode_) == 0 && mode_ != PR_TSC_ENABLE) {
      prctl(PR_SET_TSC, PR_TSC_ENABLE);
    }
  }
  ~RealTimeStamps() {
    if (mode_ != PR_TSC_ENABLE) {
      prctl(PR_SET_TSC, mode_);
    }
  }
  RealTimeStamps(const RealTimeStamps&) = delete;
  RealTimeStamps& operator=(const RealTimeStamps&) = delete;

 private:
  int mode_ = PR_TSC_ENABLE;
};

}  // namespace

struct Dealer::Sockets {
  explicit Sockets(const FabricAddress& address) {
    dealer.set(zmq::sockopt::linger, 0);
    dealer.set(zmq::sockopt::reconnect_ivl, -1);
    // A simulator may be stopped in a debugger for any length of time.
    dealer.set(zmq::sockopt::handshake_ivl, 0);
    if (const std::optional<CurveKeys>& keys = address.keys) {
      dealer.set(zmq::sockopt::curve_serverkey, keys->server_public);
      dealer.set(zmq::sockopt::curve_publickey, keys->client_public);
      dealer.set(zmq::sockopt::curve_secretkey, keys->client_secret);
      dealer.set(zmq::sockopt::connect_timeout, kKeepaliveSeconds * 1000);
      dealer.set(zmq::sockopt::handshake_ivl, 3 * kKeepaliveSeconds * 1000);
      dealer.set(zmq::sockopt::tcp_keepalive, 1);
      dealer.set(zmq::sockopt::tcp_keepalive_idle, kKeepaliveSeconds);
      dealer.set(zmq::sockopt::tcp_keepalive_intvl, kKeepaliveSeconds);
    }
    zmq_socket_monitor(dealer.handle(), kMonitorEndpoint,
                       ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CLOSED);
    monitor.connect(kMonitorEndpoint);
    dealer.connect(address.keys ? address.endpoint : local_endpoint(address.path));
  }
  ~Sockets() {
    zmq_socket_monitor(dealer.handle(), nullptr, 0);
    close(nudge);
  }
  Sockets(const Sockets&) = delete;
  Sockets& operator=(const Sockets&) = delete;

  zmq::context_t context;
  zmq::socket_t dealer{context, zmq::socket_type::dealer};
  zmq::socket_t monitor{context, zmq::socket_type::pair};
  int nudge = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  bool is_nudged = false;
  std::array<int, 3> descriptors{dealer.get(zmq::sockopt::fd), monitor.get(zmq::sockopt::fd),
                                 nudge};
};

Dealer::Dealer(const FabricAddress& address) {
  const RealTimeStamps untrapped;
  sockets_ = despite_signals([&] { return std::make_unique<Sockets>(address); });
}

Dealer::~Dealer() {
  const RealTimeStamps untrapped;
  sockets_.reset();
}

bool Dealer::send(const std::string& frame) {
  const RealTimeStamps untrapped;
  const auto attempt = [&] {
    return sockets_->dealer.send(zmq::buffer(frame), zmq::send_flags::dontwait);
  };
  while (!ended_ && !despite_signals(attempt)) {
    ended_ = has_input(sockets_->monitor);
    poll(nullptr, 0, 1);
  }
  if (ended_ || has_input(sockets_->dealer)) {
    sockets_->is_nudged = true;
    eventfd_write(sockets_->nudge, 1);
  }
  return !ended_;
}

std::optional<std::string> Dealer::receive() {
  if (eventfd_t nudges = 0; std::exchange(sockets_->is_nudged, false)) {
    eventfd_read(sockets_->nudge, &nudges);
  }
  zmq::message_t frame;
  if (receive_now(sockets_->dealer, frame)) {
    return frame.to_string();
  }
  if (!has_input(sockets_->monitor)) {
    return std::nullopt;
  }
  // The last frames may have come together with the end of the connection.
  if (receive_now(sockets_->dealer, frame)) {
    return frame.to_string();
  }
  ended_ = true;
  return std::nullopt;
}

std::array<int, 3> Dealer::descriptors() const {
  return sockets_->descriptors;
}

}  // namespace verbena::bridge
