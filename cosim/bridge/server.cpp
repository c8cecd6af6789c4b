#include "verbena/cosim/bridge/server.hpp"

#include <fmt/core.h>

#include <utility>

#include "verbena/host/bridge/fabric_address.hpp"

namespace verbena::live {
namespace {

using namespace bridge;

void check_hello(const Message& hello) {
  if (hello.kind != Kind::kHello || hello.body != kGreeting) {
    throw BridgeError("the first message must be a hello");
  }
  if (hello.value != kProtocolVersion) {
    throw BridgeError(fmt::format("it speaks version {} of the bridge, and the simulator {}",
                                  hello.value, kProtocolVersion));
  }
}

}  // namespace

Server::Server(std::filesystem::path fabric_folder) : folder_(std::move(fabric_folder)) {
  add(listen_on_ipc(folder_));
}

std::filesystem::path Server::listen(const std::string& address) {
  add(listen_on_tcp(address, folder_ / kTicketName));
  return folder_ / kTicketName;
}

void Server::add(std::unique_ptr<Endpoint> endpoint) {
  for (const int descriptor : endpoints_.emplace_back(std::move(endpoint))->descriptors()) {
    watched_.push_back({descriptor, POLLIN});
  }
}

bool Server::wait(std::chrono::milliseconds longest, int descriptor) {
  for (const std::unique_ptr<Endpoint>& endpoint : endpoints_) {
    has_news_ = endpoint->flush() || has_news_;
  }
  const std::int64_t timeout =
      has_news_ ? std::min<std::int64_t>(longest.count(), 1) : longest.count();
  watched_.front().fd = descriptor;
  has_news_ = poll(watched_.data(), watched_.size(), static_cast<int>(timeout)) > 0 || has_news_;
  return watched_.front().revents != 0;
}

void Server::dispatch(Listener& listener) {
  listener_ = &listener;
  if (std::exchange(has_news_, false)) {
    for (const std::unique_ptr<Endpoint>& endpoint : endpoints_) {
      endpoint->take(*this);
    }
  }
}

void Server::frame_arrived(Endpoint& from, const ClientId& client, std::string_view frame,
                           bool has_more) {
  try {
    if (has_more) {
      throw BridgeError("a message has more than one frame");
    }
    Message message = decode(frame);
    if (clients_.contains(client)) {
      return listener_->message_arrived(client, message);
    }
    check_hello(message);
    clients_[client] = &from;
    reply(client, message.call, kProtocolVersion);
  } catch (const BridgeError& error) {
    from.send(client, encode({{.kind = Kind::kRefusal, .value = kProtocolVersion}, error.what()}),
              false);
    connection_ended(client);
  }
}

void Server::connection_ended(const ClientId& client) {
  if (clients_.erase(client) > 0) {
    listener_->client_left(client);
  }
}

void Server::send(const ClientId& client, const Message& message) {
  if (const auto known = clients_.find(client); known != clients_.end()) {
    known->second->send(client, encode(message), message.kind != Kind::kReply);
  }
}

void Server::reply(const ClientId& client, CallId call, std::uint32_t value, std::string body) {
  send(client, {{.kind = Kind::kReply, .call = call, .value = value}, std::move(body)});
}

}  // namespace verbena::live
