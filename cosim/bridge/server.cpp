#include "verbena/cosim/bridge/server.hpp"

#include <fmt/core.h>

#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <set>
#include <utility>
#include <zmq_addon.hpp>

#include "verbena/host/bridge/fabric_address.hpp"
#include "verbena/host/input/input_error.hpp"
#include "verbena/host/input/text.hpp"

namespace verbena::live {
namespace {

namespace fs = std::filesystem;
using namespace bridge;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* kMonitorEndpoint = "inproc://monitor";
constexpr const char* kAuthenticationEndpoint = "inproc://zeromq.zap.01";
constexpr int kMostQueuedForClient = 50'000;
constexpr int kMessagesInATurn = 256;
constexpr int kBacklog = 4096;

struct KeyPair {
  KeyPair() {
    if (zmq_curve_keypair(open.data(), secret.data()) != 0) {
      throw zmq::error_t();
    }
  }

  std::array<char, 41> open{};
  std::array<char, 41> secret{};
};

std::string tcp_endpoint(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  const bool has_host = colon != std::string::npos;
  const auto port = text::parse_decimal(has_host ? address.substr(colon + 1) : address);
  if (!port || *port > UINT16_MAX) {
    throw InputError({"--listen " + address}, "expected PORT or ADDRESS:PORT");
  }
  return fmt::format("tcp://{}:{}", has_host ? address.substr(0, colon) : "127.0.0.1",
                     *port == 0 ? "*" : std::to_string(*port));
}

}  // namespace

class Server::State {
 public:
  enum class Sent : std::uint8_t { kQueued, kFull, kGone };

  struct Client {
    int descriptor = -1;
    std::deque<std::string> unsent_replies;
    Clock::time_point doubted_until;
  };

  Sent try_to_send(const ClientId& client, const std::string& frame) {
    if (zmq_send(router.handle(), client.data(), client.size(), ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0) {
      return errno == EHOSTUNREACH ? Sent::kGone : Sent::kFull;
    }
    zmq_send(router.handle(), frame.data(), frame.size(), ZMQ_DONTWAIT);
    return Sent::kQueued;
  }

  bool take_message(Listener& listener) {
    zmq::message_t sender;
    zmq::message_t frame;
    if (!router.recv(sender, zmq::recv_flags::dontwait) || !router.recv(frame)) {
      return false;
    }
    const ClientId id = sender.to_string();
    try {
      if (frame.more()) {
        while (router.recv(frame) && frame.more()) {
        }
        throw BridgeError("a message has more than one frame");
      }
      Message message = decode(frame.to_string_view());
      if (clients.contains(id)) {
        listener.message_arrived(id, message);
      } else {
        greet(id, message, zmq_msg_get(frame.handle(), ZMQ_SRCFD));
      }
    } catch (const BridgeError& error) {
      try_to_send(id, encode({{.kind = Kind::kRefusal, .value = kProtocolVersion}, error.what()}));
      remove(id, listener);
    }
    return true;
  }

  // ZeroMQ says only which descriptor has closed, and another client may have that by now. So a
  // client counts as gone once a message to it fails.
  void take_disconnections() {
    for (zmq::multipart_t event; event.recv(monitor, ZMQ_DONTWAIT);) {
      int descriptor = 0;
      std::memcpy(&descriptor, event[0].data<char>() + sizeof(std::uint16_t), sizeof descriptor);
      closed_at[descriptor] = Clock::now();
      for (auto& [id, client] : clients) {
        if (client.descriptor == descriptor) {
          client.doubted_until = Clock::now() + 1s;
          troubled.insert(id);
        }
      }
    }
  }

  void attend_troubled(Listener& listener) {
    for (const ClientId& id : std::exchange(troubled, {})) {
      Client& client = clients.at(id);
      std::deque<std::string>& replies = client.unsent_replies;
      while (!replies.empty() && try_to_send(id, replies.front()) == Sent::kQueued) {
        replies.pop_front();
      }
      if (try_to_send(id, encode({{.kind = Kind::kProbe}})) == Sent::kGone) {
        remove(id, listener);
      } else if (!replies.empty() || Clock::now() < client.doubted_until) {
        troubled.insert(id);
      }
    }
  }

  // The frames are those of ZeroMQ's RFC 27.
  void authenticate() {
    for (zmq::multipart_t request; request.recv(authenticator, ZMQ_DONTWAIT);) {
      const bool known =
          request.size() == 7 && request.peekstr(5) == "CURVE" && request.peekstr(6) == client_key;
      zmq::multipart_t answer;
      for (const std::string& frame :
           Words{"1.0", request.peekstr(1), known ? "200" : "400", "", "", ""}) {
        answer.addstr(frame);
      }
      answer.send(authenticator);
    }
  }

  fs::path folder;
  zmq::context_t context;
  zmq::socket_t router{context, zmq::socket_type::router};
  zmq::socket_t monitor{context, zmq::socket_type::pair};
  zmq::socket_t authenticator{context, zmq::socket_type::rep};
  std::string client_key;
  std::map<ClientId, Client> clients;
  std::set<ClientId> troubled;
  std::map<int, Clock::time_point> closed_at;  // by descriptor
  // What the last wait() found.
  bool has_disconnections = false;
  bool has_applicants = false;

 private:
  void greet(const ClientId& id, const Message& hello, int descriptor) {
    if (hello.kind != Kind::kHello || hello.body != kGreeting) {
      throw BridgeError("the first message must be a hello");
    }
    if (hello.value != kProtocolVersion) {
      throw BridgeError(fmt::format("it speaks version {} of the bridge, and the simulator {}",
                                    hello.value, kProtocolVersion));
    }
    try_to_send(id, encode({{Kind::kReply, hello.call, {}, kProtocolVersion}}));
    clients[id] = {descriptor};
    // Word of its leaving may have overtaken its hello.
    if (Clock::now() < closed_at[descriptor] + 1s) {
      clients[id].doubted_until = Clock::now() + 20ms;
      troubled.insert(id);
    }
  }

  void remove(const ClientId& id, Listener& listener) {
    troubled.erase(id);
    if (clients.erase(id) > 0) {
      listener.client_left(id);
    }
  }
};

Server::Server(const fs::path& fabric_folder) : state_(std::make_unique<State>()) {
  state_->folder = fabric_folder;
  zmq::socket_t& router = state_->router;
  router.set(zmq::sockopt::router_mandatory, true);
  router.set(zmq::sockopt::maxmsgsize, std::int64_t{kMaxMessageBytes});
  router.set(zmq::sockopt::sndhwm, kMostQueuedForClient);
  router.set(zmq::sockopt::backlog, kBacklog);
  router.set(zmq::sockopt::linger, 100);
  state_->authenticator.set(zmq::sockopt::linger, 0);
  zmq_socket_monitor(router.handle(), kMonitorEndpoint, ZMQ_EVENT_DISCONNECTED);
  // If events piled up, ZeroMQ's own thread would block.
  state_->monitor.set(zmq::sockopt::rcvhwm, 0);
  state_->monitor.connect(kMonitorEndpoint);
  router.bind(ipc_endpoint(fabric_folder));
}

Server::~Server() {
  zmq_socket_monitor(state_->router.handle(), nullptr, 0);
}

fs::path Server::listen(const std::string& address) {
  const std::string endpoint = tcp_endpoint(address);
  const KeyPair server;
  const KeyPair client;
  state_->client_key.resize(32);
  zmq_z85_decode(reinterpret_cast<std::uint8_t*>(state_->client_key.data()), client.open.data());
  state_->authenticator.bind(kAuthenticationEndpoint);

  // Options hold for the endpoints that are bound after them.
  zmq::socket_t& router = state_->router;
  router.set(zmq::sockopt::curve_server, true);
  router.set(zmq::sockopt::curve_secretkey, server.secret.data());
  router.set(zmq::sockopt::zap_domain, "verbena");
  router.set(zmq::sockopt::tcp_keepalive, 1);
  router.set(zmq::sockopt::tcp_keepalive_idle, 10);
  try {
    router.bind(endpoint);
  } catch (const zmq::error_t& error) {
    throw InputError({"--listen " + address}, error.what());
  }
  fs::path ticket = state_->folder / kTicketName;
  std::ofstream(ticket) << ticket_text(
      router.get(zmq::sockopt::last_endpoint),
      {server.open.data(), client.open.data(), client.secret.data()});
  fs::permissions(ticket, fs::perms::owner_read | fs::perms::owner_write);
  return ticket;
}

bool Server::wait(std::chrono::milliseconds longest, int descriptor) {
  std::array<zmq::pollitem_t, 4> items{{{nullptr, descriptor, ZMQ_POLLIN},
                                        {state_->router.handle(), 0, ZMQ_POLLIN},
                                        {state_->monitor.handle(), 0, ZMQ_POLLIN},
                                        {state_->authenticator.handle(), 0, ZMQ_POLLIN}}};
  zmq_poll(items.data(), state_->client_key.empty() ? 3 : 4,
           (state_->troubled.empty() ? longest : std::min(longest, 1ms)).count());
  state_->has_disconnections = items[2].revents != 0;
  state_->has_applicants = items[3].revents != 0;
  return items[0].revents != 0;
}

bool Server::dispatch(Listener& listener) {
  if (state_->has_applicants) {
    state_->authenticate();
  }
  if (state_->has_disconnections) {
    state_->take_disconnections();
  }
  int taken = 0;
  while (taken < kMessagesInATurn && state_->take_message(listener)) {
    ++taken;
  }
  // A client is not gone until all that it sent has been read.
  if (taken == kMessagesInATurn) {
    for (const ClientId& id : state_->troubled) {
      state_->clients.at(id).doubted_until = Clock::now() + 1s;
    }
  }
  state_->attend_troubled(listener);
  return taken > 0;
}

void Server::send(const ClientId& client, const Message& message) {
  state_->try_to_send(client, encode(message));
}

void Server::reply(const ClientId& client, CallId call, std::uint32_t value, std::string body) {
  const auto known = state_->clients.find(client);
  std::string frame =
      encode({{.kind = Kind::kReply, .call = call, .value = value}, std::move(body)});
  if (known != state_->clients.end() && state_->try_to_send(client, frame) == State::Sent::kFull &&
      known->second.unsent_replies.size() < kMessagesInATurn) {
    known->second.unsent_replies.push_back(std::move(frame));
    state_->troubled.insert(client);
  }
}

}  // namespace verbena::live
