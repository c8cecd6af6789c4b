#include "verbena/cosim/bridge/router.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <utility>
#include <zmq_addon.hpp>

#include "verbena/host/bridge/fabric_address.hpp"
#include "verbena/host/bridge/zmq_calls.hpp"
#include "verbena/host/process/signals.hpp"
#include "verbena/host/text/input_error.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::live {
namespace {

namespace fs = std::filesystem;
using namespace bridge;
using namespace std::chrono_literals;

constexpr const char* kMonitorEndpoint = "inproc://monitor";
constexpr const char* kAuthenticationEndpoint = "inproc://zeromq.zap.01";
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

// For a unix socket, libzmq gives the peer as localhost:UID:GID:PID.
std::optional<pid_t> process_behind(const zmq::message_t& frame) {
  const char* const property = zmq_msg_gets(frame.handle(), "Peer-Address");
  const std::string_view peer = property != nullptr ? property : "";
  const auto id = peer.starts_with("localhost:")
                      ? text::parse_decimal(peer.substr(peer.rfind(':') + 1))
                      : std::nullopt;
  return id > 0U ? std::optional(static_cast<pid_t>(*id)) : std::nullopt;
}

bool receive_parts(zmq::socket_t& socket, zmq::multipart_t& parts) {
  return despite_signals([&] { return parts.recv(socket, ZMQ_DONTWAIT); });
}

// libzmq's threads block all signals, but only once they run. Until then Ctrl-C could reach one of
// them and end the process without its clean-up, so they start with those signals blocked.
std::unique_ptr<Router> start_router(std::string_view prefix) {
  const process::EndingSignals blocked;
  return std::make_unique<Router>(prefix);
}

}  // namespace

Router::Router(std::string_view prefix) : prefix_(prefix) {
  authenticator_.set(zmq::sockopt::linger, 0);
  router_.set(zmq::sockopt::router_mandatory, true);
  router_.set(zmq::sockopt::maxmsgsize, std::int64_t{bridge::kMaxMessageBytes});
  router_.set(zmq::sockopt::sndhwm, kHighWaterMessages);
  router_.set(zmq::sockopt::backlog, SOMAXCONN);
  router_.set(zmq::sockopt::linger, 100);
  zmq_socket_monitor(router_.handle(), kMonitorEndpoint, ZMQ_EVENT_DISCONNECTED);
  // If events piled up, ZeroMQ's own thread would block.
  monitor_.set(zmq::sockopt::rcvhwm, 0);
  monitor_.connect(kMonitorEndpoint);
  descriptors_ = {router_.get(zmq::sockopt::fd), monitor_.get(zmq::sockopt::fd),
                  authenticator_.get(zmq::sockopt::fd)};
}

Router::~Router() {
  zmq_socket_monitor(router_.handle(), nullptr, 0);
}

std::unique_ptr<Router> Router::listen_locally(const fs::path& fabric_folder) {
  auto router = start_router("ipc");
  // A program may be stopped in a debugger for any length of time.
  router->router_.set(zmq::sockopt::handshake_ivl, 0);
  router->router_.bind(local_endpoint(fabric_folder));
  return router;
}

std::unique_ptr<Router> Router::listen_on_tcp(const std::string& address,
                                              const fs::path& ticket) try {
  constexpr std::size_t kKeyBytes = 32;
  const KeyPair server;
  const KeyPair client;
  auto router = start_router("tcp");
  router->client_key_.resize(kKeyBytes);
  zmq_z85_decode(reinterpret_cast<std::uint8_t*>(router->client_key_.data()), client.open.data());
  router->authenticator_.bind(kAuthenticationEndpoint);
  zmq::socket_t& socket = router->router_;
  socket.set(zmq::sockopt::curve_server, true);
  socket.set(zmq::sockopt::curve_secretkey, server.secret.data());
  socket.set(zmq::sockopt::zap_domain, "verbena");
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, 10);
  socket.bind(endpoint_of(address));
  std::ofstream(ticket) << ticket_text(
      socket.get(zmq::sockopt::last_endpoint),
      {server.open.data(), client.open.data(), client.secret.data()});
  fs::permissions(ticket, fs::perms::owner_read | fs::perms::owner_write);
  return router;
} catch (const zmq::error_t& error) {
  throw InputError({"--listen " + address}, error.what());
}

std::optional<std::chrono::milliseconds> Router::flush() {
  std::erase_if(backlogged_, [this](const ClientId& id) {
    Client& client = clients_.at(id);
    while (!client.backlog.empty() && try_to_send(id, client.backlog.front()) != EAGAIN) {
      client.backlog_bytes -= client.backlog.front().size();
      client.backlog.pop_front();
    }
    return client.backlog.empty();
  });
  may_have_input_ = may_have_input_ && has_input(router_);
  if (may_have_input_ || !refused_.empty() || !ended_descriptors_.empty()) {
    return 0ms;
  }
  std::optional<std::chrono::milliseconds> due;
  if (!backlogged_.empty()) {
    due = 1ms;
  }
  for (const auto& [id, suspect] : suspects_) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(suspect.next_probe - Clock::now());
    due = std::clamp(left, 0ms, due.value_or(1h));
  }
  return due;
}

void Router::take(Listener& listener) {
  authenticate();
  for (const ClientId& client : std::exchange(refused_, {})) {
    listener.connection_ended(client);
  }
  // The event's first frame is its number in 16 bits, and then the connection's descriptor.
  for (zmq::multipart_t event; receive_parts(monitor_, event);) {
    int descriptor = -1;
    std::memcpy(&descriptor, event[0].data<char>() + sizeof(std::uint16_t), sizeof descriptor);
    ended_descriptors_.insert(descriptor);
  }
  take_frames(listener);
  if (!ended_descriptors_.empty()) {
    for (const auto& [id, client] : clients_) {
      if (ended_descriptors_.contains(client.descriptor)) {
        suspects_[id] = {Clock::now(), 500us};
      }
    }
  }
  if (!may_have_input_) {
    ended_descriptors_.clear();
  }
  probe_suspects(listener);
}

void Router::take_frames(Listener& listener) {
  zmq::multipart_t parts;
  unsigned taken = 0;
  for (; taken < kMessagesInATurn && receive_parts(router_, parts); ++taken) {
    const ClientId id = prefix_ + parts.peekstr(0);
    if (!client_of(id, parts[1]).refused) {
      listener.frame_arrived(id, parts[1].to_string_view(), parts.size() > 2);
    }
  }
  may_have_input_ = taken == kMessagesInATurn;
}

Router::Client& Router::client_of(const ClientId& id, zmq::message_t& frame) {
  const auto [entry, is_new] = clients_.try_emplace(id);
  if (is_new) {
    entry->second.descriptor = zmq_msg_get(frame.handle(), ZMQ_SRCFD);
    entry->second.process = process_behind(frame);
  }
  return entry->second;
}

// ZeroMQ tells only the descriptor of a connection that has ended, and a new one may have it by
// now. A send is sure to fail once ZeroMQ has let go of the client, which takes a moment.
void Router::probe_suspects(Listener& listener) {
  constexpr auto kLongestGap = 8s;
  for (auto entry = suspects_.begin(); entry != suspects_.end();) {
    auto& [id, suspect] = *entry;
    bool is_settled = false;
    if (Clock::now() >= suspect.next_probe) {
      const bool gone = try_to_send(id, encode({{.kind = Kind::kProbe}})) == EHOSTUNREACH;
      if (gone) {
        listener.connection_ended(id);
        backlogged_.erase(id);
        clients_.erase(id);
      }
      suspect = {Clock::now() + suspect.gap, suspect.gap * 2};
      is_settled = gone || suspect.gap > kLongestGap;
    }
    entry = is_settled ? suspects_.erase(entry) : std::next(entry);
  }
}

std::optional<pid_t> Router::process_of(const ClientId& client) const {
  const auto found = clients_.find(client);
  return found != clients_.end() ? found->second.process : std::nullopt;
}

bool Router::send(const ClientId& client, std::string frame, bool expendable) {
  const auto found = clients_.find(client);
  if (found == clients_.end() || found->second.refused) {
    return false;
  }
  Client& state = found->second;
  if (state.backlog.empty() && try_to_send(client, frame) != EAGAIN) {
    return true;
  }
  if (expendable && state.backlog_bytes >= kFarBehindBytes) {
    return false;
  }
  if (state.backlog_bytes > kHopelessBytes) {
    // A ROUTER cannot hang up, so a refusal takes the place of the backlog.
    state = {.descriptor = state.descriptor, .refused = true};
    frame = encode(
        {{.kind = Kind::kRefusal, .value = kProtocolVersion}, "it does not read its replies"});
    refused_.push_back(client);
  }
  state.add(std::move(frame));
  backlogged_.insert(client);
  return !state.refused;
}

// Returns an errno.
int Router::try_to_send(std::string_view client, std::string_view frame) {
  may_have_input_ = true;
  client.remove_prefix(prefix_.size());
  const auto send_part = [this](std::string_view part, int flags) {
    return TEMP_FAILURE_RETRY(zmq_send(router_.handle(), part.data(), part.size(), flags)) >= 0;
  };
  return send_part(client, ZMQ_SNDMORE | ZMQ_DONTWAIT) && send_part(frame, ZMQ_DONTWAIT) ? 0
                                                                                         : errno;
}

// The frames are those of ZeroMQ's RFC 27.
void Router::authenticate() {
  for (zmq::multipart_t request; receive_parts(authenticator_, request);) {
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

}  // namespace verbena::live
