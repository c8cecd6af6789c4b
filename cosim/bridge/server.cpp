#include "verbena/cosim/bridge/server.hpp"

#include <fmt/core.h>

#include <utility>

#include "verbena/host/bridge/fabric_address.hpp"

namespace verbena::live {
namespace {

using namespace bridge;
using namespace std::chrono_literals;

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
  return poll_endpoints(news_.empty() ? longest : 0ms, descriptor);
}

bool Server::poll_endpoints(std::chrono::milliseconds longest, int descriptor) {
  for (const std::unique_ptr<Endpoint>& endpoint : endpoints_) {
    endpoints_ready_ = endpoint->flush() || endpoints_ready_;
  }
  const auto timeout =
      static_cast<int>((endpoints_ready_ ? std::min(longest, 1ms) : longest).count());
  watched_.front().fd = descriptor;
  endpoints_ready_ = poll_(watched_, timeout) > 0 || endpoints_ready_;
  return watched_.front().revents != 0;
}

void Server::take_news() {
  if (std::exchange(endpoints_ready_, false)) {
    for (const std::unique_ptr<Endpoint>& endpoint : endpoints_) {
      endpoint->take(*this);
    }
  }
}

void Server::frame_arrived(Endpoint& from, const ClientId& client, std::string_view frame,
                           bool has_more) {
  news_.push_back({client, &from, std::string(frame), has_more});
}

void Server::connection_ended(const ClientId& client) {
  news_.push_back({client});
}

void Server::dispatch(Listener& listener) {
  take_news();
  for (std::size_t left = news_.size(); left > 0 && !news_.empty(); --left) {
    const News news = std::move(news_.front());
    news_.pop_front();
    handle(news, listener);
  }
}

void Server::handle(const News& news, Listener& listener) {
  if (news.endpoint == nullptr) {
    return forget(news.client, listener);
  }
  try {
    if (news.has_more) {
      throw BridgeError("a message has more than one frame");
    }
    Message message = decode(news.frame);
    if (clients_.contains(news.client)) {
      return listener.message_arrived(news.client, message);
    }
    check_hello(message);
    clients_[news.client] = news.endpoint;
    reply(news.client, message.call, kProtocolVersion);
  } catch (const BridgeError& error) {
    news.endpoint->send(news.client,
                        encode({{.kind = Kind::kRefusal, .value = kProtocolVersion}, error.what()}),
                        false);
    forget(news.client, listener);
  }
}

void Server::forget(const ClientId& client, Listener& listener) {
  if (clients_.erase(client) > 0) {
    listener.client_left(client);
  }
}

std::optional<Message> Server::await(const ClientId& client, Kind kind,
                                     std::chrono::milliseconds longest) {
  using Clock = std::chrono::steady_clock;
  const std::string start = bytes_of_structure(kind);
  const Clock::time_point deadline = Clock::now() + longest;
  for (std::size_t seen = 0; clients_.contains(client) && Clock::now() < deadline;) {
    poll_endpoints(10ms, -1);
    for (take_news(); seen < news_.size(); ++seen) {
      const News& news = news_[seen];
      if (news.client == client && news.endpoint == nullptr) {
        return std::nullopt;
      }
      if (news.client == client && news.frame.size() >= sizeof(Header) &&
          news.frame.starts_with(start)) {
        Message message = decode(news.frame);
        news_.erase(news_.begin() + static_cast<std::ptrdiff_t>(seen));
        return message;
      }
    }
  }
  return std::nullopt;
}

std::optional<pid_t> Server::process_of(const ClientId& client) const {
  return clients_.at(client)->process_of(client);
}

void Server::send(const ClientId& client, const Message& message) {
  if (const auto known = clients_.find(client); known != clients_.end()) {
    known->second->send(client, encode(message), message.kind == Kind::kData);
  }
}

void Server::reply(const ClientId& client, CallId call, std::uint32_t value, std::string body) {
  send(client, {{.kind = Kind::kReply, .call = call, .value = value}, std::move(body)});
}

}  // namespace verbena::live
