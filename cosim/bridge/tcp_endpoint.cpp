// TCP with CURVE keys, through libzmq.

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <deque>
#include <fstream>
#include <map>
#include <utility>
#include <zmq_addon.hpp>

#include "verbena/cosim/bridge/endpoint.hpp"
#include "verbena/host/bridge/fabric_address.hpp"
#include "verbena/host/bridge/message.hpp"
#include "verbena/host/text/input_error.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::live {
namespace {

namespace fs = std::filesystem;
using namespace bridge;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* kMonitorEndpoint = "inproc://monitor";
constexpr const char* kAuthenticationEndpoint = "inproc://zeromq.zap.01";
constexpr std::string_view kIdPrefix = "tcp";
constexpr int kHighWaterMessages = 1000;
constexpr unsigned kMessagesInATurn = 256;

struct KeyPair {
  KeyPair() {
    if (zmq_curve_keypair(open.data(), secret.data()) != 0) {
      throw zmq::error_t();
    }
  }

  std::array<char, 41> open{};
  std::array<char, 41> secret{};
};

std::string endpoint_of(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  const bool has_host = colon != std::string::npos;
  const auto port = text::parse_decimal(has_host ? address.substr(colon + 1) : address);
  if (!port || *port > UINT16_MAX) {
    throw InputError({"--listen " + address}, "expected PORT or ADDRESS:PORT");
  }
  return fmt::format("tcp://{}:{}", has_host ? address.substr(0, colon) : "127.0.0.1",
                     *port == 0 ? "*" : std::to_string(*port));
}

class TcpEndpoint final : public Endpoint {
 public:
  TcpEndpoint(const std::string& endpoint, const fs::path& ticket) {
    const KeyPair server;
    const KeyPair client;
    zmq_z85_decode(reinterpret_cast<std::uint8_t*>(client_key_.data()), client.open.data());
    authenticator_.set(zmq::sockopt::linger, 0);
    authenticator_.bind(kAuthenticationEndpoint);
    router_.set(zmq::sockopt::router_mandatory, true);
    router_.set(zmq::sockopt::maxmsgsize, std::int64_t{bridge::kMaxMessageBytes});
    router_.set(zmq::sockopt::sndhwm, kHighWaterMessages);
    router_.set(zmq::sockopt::linger, 100);
    router_.set(zmq::sockopt::curve_server, true);
    router_.set(zmq::sockopt::curve_secretkey, server.secret.data());
    router_.set(zmq::sockopt::zap_domain, "verbena");
    router_.set(zmq::sockopt::tcp_keepalive, 1);
    router_.set(zmq::sockopt::tcp_keepalive_idle, 10);
    zmq_socket_monitor(router_.handle(), kMonitorEndpoint, ZMQ_EVENT_DISCONNECTED);
    // If events piled up, ZeroMQ's own thread would block.
    monitor_.set(zmq::sockopt::rcvhwm, 0);
    monitor_.connect(kMonitorEndpoint);
    router_.bind(endpoint);
    std::ofstream(ticket) << ticket_text(
        router_.get(zmq::sockopt::last_endpoint),
        {server.open.data(), client.open.data(), client.secret.data()});
    fs::permissions(ticket, fs::perms::owner_read | fs::perms::owner_write);
  }

  ~TcpEndpoint() override { zmq_socket_monitor(router_.handle(), nullptr, 0); }

  std::vector<int> descriptors() const override {
    return {router_.get(zmq::sockopt::fd), monitor_.get(zmq::sockopt::fd),
            authenticator_.get(zmq::sockopt::fd)};
  }

  // A socket's descriptor signals changes only, and sending may have swallowed one.
  bool flush() override {
    bool pending = Clock::now() < probe_until_;
    for (auto& [client, backlog] : clients_) {
      while (!backlog.frames.empty() && try_to_send(client, backlog.frames.front()) != EAGAIN) {
        backlog.bytes -= backlog.frames.front().size();
        backlog.frames.pop_front();
      }
      pending = pending || !backlog.frames.empty() || !refused_.empty();
    }
    return pending || (router_.get(zmq::sockopt::events) & ZMQ_POLLIN) != 0;
  }

  void take(Listener& listener) override {
    authenticate();
    for (const ClientId& client : std::exchange(refused_, {})) {
      listener.connection_ended(client);
    }
    // ZeroMQ does not say who has left, and lets go of a client only once its messages are read.
    for (zmq::multipart_t event; event.recv(monitor_, ZMQ_DONTWAIT);) {
      probe_until_ = Clock::now() + 50ms;
    }
    zmq::multipart_t parts;
    for (unsigned taken = 0; taken < kMessagesInATurn && parts.recv(router_, ZMQ_DONTWAIT);
         ++taken) {
      const ClientId client = std::string(kIdPrefix) + parts.peekstr(0);
      if (!clients_[client].refused) {
        listener.frame_arrived(*this, client, parts[1].to_string_view(), parts.size() > 2);
      }
      if (Clock::now() < probe_until_) {
        probe_until_ = Clock::now() + 50ms;
      }
    }
    if (Clock::now() < probe_until_ && Clock::now() >= next_probe_) {
      next_probe_ = Clock::now() + 2ms;
      probe(listener);
    }
  }

  void send(const ClientId& client, std::string frame, bool expendable) override {
    const auto found = clients_.find(client);
    if (found == clients_.end() || found->second.refused) {
      return;
    }
    Backlog& backlog = found->second;
    if (backlog.bytes > kHopelessBytes) {
      // A ROUTER cannot hang up, so a refusal takes the place of the backlog.
      backlog = {.refused = true};
      backlog.add(encode(
          {{.kind = Kind::kRefusal, .value = kProtocolVersion}, "it does not read its replies"}));
      refused_.push_back(client);
    } else if (backlog.frames.empty() ? try_to_send(client, frame) == EAGAIN
                                      : !expendable || backlog.bytes < kFarBehindBytes) {
      backlog.add(std::move(frame));
    }
  }

 private:
  // The frames for one client that ZeroMQ did not take at its high-water mark. While there are any,
  // each new frame queues behind them.
  struct Backlog {
    void add(std::string frame) {
      bytes += frame.size();
      frames.push_back(std::move(frame));
    }

    std::deque<std::string> frames;
    std::size_t bytes = 0;
    bool refused = false;
  };

  // Returns an errno.
  int try_to_send(std::string_view client, std::string_view frame) {
    client.remove_prefix(kIdPrefix.size());
    const auto send_part = [this](std::string_view part, int flags) {
      return TEMP_FAILURE_RETRY(zmq_send(router_.handle(), part.data(), part.size(), flags)) >= 0;
    };
    return send_part(client, ZMQ_SNDMORE | ZMQ_DONTWAIT) && send_part(frame, ZMQ_DONTWAIT) ? 0
                                                                                           : errno;
  }

  void probe(Listener& listener) {
    std::erase_if(clients_, [&](const auto& entry) {
      const bool gone = try_to_send(entry.first, encode({{.kind = Kind::kProbe}})) == EHOSTUNREACH;
      if (gone) {
        listener.connection_ended(entry.first);
      }
      return gone;
    });
  }

  // The frames are those of ZeroMQ's RFC 27.
  void authenticate() {
    for (zmq::multipart_t request; request.recv(authenticator_, ZMQ_DONTWAIT);) {
      const bool known =
          request.size() == 7 && request.peekstr(5) == "CURVE" && request.peekstr(6) == client_key_;
      zmq::multipart_t answer;
      for (const std::string& frame :
           Words{"1.0", request.peekstr(1), known ? "200" : "400", "", "", ""}) {
        answer.addstr(frame);
      }
      answer.send(authenticator_);
    }
  }

  zmq::context_t context_;
  zmq::socket_t router_{context_, zmq::socket_type::router};
  zmq::socket_t monitor_{context_, zmq::socket_type::pair};
  zmq::socket_t authenticator_{context_, zmq::socket_type::rep};
  std::string client_key_ = std::string(32, '\0');
  std::map<ClientId, Backlog> clients_;
  std::vector<ClientId> refused_;  // since the last take()
  Clock::time_point probe_until_;
  Clock::time_point next_probe_;
};

}  // namespace

std::unique_ptr<Endpoint> listen_on_tcp(const std::string& address, const fs::path& ticket) {
  try {
    return std::make_unique<TcpEndpoint>(endpoint_of(address), ticket);
  } catch (const zmq::error_t& error) {
    throw InputError({"--listen " + address}, error.what());
  }
}

}  // namespace verbena::live
