#include "verbena/cosim/bridge/server.hpp"

#include <fmt/core.h>
#include <rdma/ib_user_mad.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "verbena/firmware/wire/mad.hpp"
#include "verbena/host/bridge/fabric_address.hpp"
#include "verbena/host/process/signals.hpp"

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

bool is_of_kind(std::string_view frame, Kind kind) {
  return frame.size() >= sizeof(Header) && frame.starts_with(bytes_of_structure(kind));
}

// A response or a timeout ends a request of the program's, which would otherwise wait for ever.
bool is_unsolicited_mad(const Message& message) {
  if (message.kind != Kind::kData || message.body.size() < sizeof(ib_user_mad_hdr)) {
    return false;
  }
  std::string_view record = message.body;
  const auto header = take_structure<ib_user_mad_hdr>(record);
  return header.status == 0 &&
         !is_response(wire::mad::kMethod.get(message.bytes().subspan(sizeof header)));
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
  return poll_endpoints(events_.empty() ? longest : 0ms, descriptor);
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

void Server::collect_events() {
  if (std::exchange(endpoints_ready_, false)) {
    for (const std::unique_ptr<Endpoint>& endpoint : endpoints_) {
      endpoint->take(*this);
    }
  }
}

void Server::frame_arrived(Endpoint& from, const ClientId& client, std::string_view frame,
                           bool has_more) {
  events_.push_back({client, &from, std::string(frame), has_more});
}

void Server::connection_ended(const ClientId& client) {
  events_.push_back({client});
}

void Server::dispatch(Listener& listener) {
  collect_events();
  for (std::size_t left = events_.size(); left > 0 && !events_.empty(); --left) {
    const ClientEvent event = std::move(events_.front());
    events_.pop_front();
    handle(event, listener);
  }
}

void Server::handle(const ClientEvent& event, Listener& listener) {
  if (event.endpoint == nullptr) {
    return forget(event.client, listener);
  }
  try {
    if (event.has_more) {
      throw BridgeError("a message has more than one frame");
    }
    Message message = decode(event.frame);
    if (!clients_.contains(event.client)) {
      greet(event, message);
    } else if (!answer_about_dma(event.client, message)) {
      listener.message_arrived(event.client, message);
    }
  } catch (const BridgeError& error) {
    event.endpoint->send(
        event.client, encode({{.kind = Kind::kRefusal, .value = kProtocolVersion}, error.what()}),
        false);
    forget(event.client, listener);
  }
}

void Server::greet(const ClientEvent& event, const Message& hello) {
  check_hello(hello);
  clients_[event.client] = event.endpoint;
  reply(event.client, hello.call, kProtocolVersion);
}

// These calls only choose the way by which DMA goes, so neither a driver nor a recording sees them.
bool Server::answer_about_dma(const ClientId& client, const Message& call) {
  if (call.kind == Kind::kClientName) {
    reply(client, call.call, 0, client);
  } else if (call.kind == Kind::kServeDma) {
    const bool taken =
        clients_.contains(call.body) && dma_helpers_.emplace(call.body, client).second;
    reply(client, call.call, taken ? 0 : EINVAL);
  }
  return call.kind == Kind::kClientName || call.kind == Kind::kServeDma;
}

void Server::forget(const ClientId& client, Listener& listener) {
  dma_helpers_.erase(client);
  if (clients_.erase(client) > 0) {
    listener.client_left(client);
  }
}

std::optional<Message> Server::dma(const ClientId& client, const Message& request) {
  if (const auto helper = dma_helpers_.find(client); helper != dma_helpers_.end()) {
    send(helper->second, request);
    if (std::optional<Message> answer = await_dma(helper->second)) {
      return answer;
    }
    dma_helpers_.erase(helper);
  }
  send(client, request);
  return await_dma(client);
}

void Server::tell_dma_helper(const ClientId& client, const Message& message) {
  if (const auto helper = dma_helpers_.find(client); helper != dma_helpers_.end()) {
    send(helper->second, message);
  }
}

std::optional<Message> Server::await_dma(const ClientId& sender) {
  const auto overdue_at = std::chrono::steady_clock::now() + 1s;
  std::optional<process::EndingSignals> signals;  // once the answer is overdue
  for (std::size_t seen = 0; clients_.contains(sender);) {
    const bool signalled = poll_endpoints(10ms, signals ? signals->descriptor() : -1);
    for (collect_events(); seen < events_.size(); ++seen) {
      const ClientEvent& event = events_[seen];
      if (event.client == sender && event.endpoint == nullptr) {
        return std::nullopt;
      }
      if (event.client == sender && is_of_kind(event.frame, Kind::kDmaDone)) {
        Message message = decode(event.frame);
        events_.erase(events_.begin() + static_cast<std::ptrdiff_t>(seen));
        return message;
      }
    }
    if (signals && (signalled || stop_is_requested())) {
      fmt::print(stderr, "The fabric is to end, so that program's DMA fails from now on.\n");
      return std::nullopt;
    }
    if (!signals && std::chrono::steady_clock::now() >= overdue_at) {
      signals.emplace();
      fmt::print(stderr, "The fabric stands still until a program answers a DMA request.\n");
    }
    seen = signals ? 0 : seen;  // as stop_is_requested() takes hellos out of the queue
  }
  return std::nullopt;
}

// `verbena ctl` sends its command only after its hello has been answered.
bool Server::stop_is_requested() {
  const std::string hello = bytes_of_structure(kProtocolVersion) + std::string(kGreeting);
  std::erase_if(events_, [&](const ClientEvent& event) {
    const bool greets = !clients_.contains(event.client) && !event.has_more &&
                        is_of_kind(event.frame, Kind::kHello) &&
                        event.frame.substr(offsetof(Header, value)) == hello;
    if (greets) {
      greet(event, decode(event.frame));
    }
    return greets;
  });
  return std::ranges::any_of(events_, [stop = join_words({"stop"})](const ClientEvent& event) {
    return is_of_kind(event.frame, Kind::kControl) && event.frame.substr(sizeof(Header)) == stop;
  });
}

std::optional<pid_t> Server::process_of(const ClientId& client) const {
  return clients_.at(client)->process_of(client);
}

void Server::send(const ClientId& client, const Message& message) {
  if (const auto known = clients_.find(client); known != clients_.end()) {
    known->second->send(client, encode(message), is_unsolicited_mad(message));
  }
}

void Server::reply(const ClientId& client, CallId call, std::uint32_t value, std::string body) {
  send(client, {{.kind = Kind::kReply, .call = call, .value = value}, std::move(body)});
}

}  // namespace verbena::live
