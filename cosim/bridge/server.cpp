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

// Returns the rings that it names, if any.
std::optional<RingsId> check_hello(const Message& hello) {
  std::string_view body = hello.body;
  if (hello.kind != Kind::kHello || !body.starts_with(kGreeting)) {
    throw BridgeError("the first message must be a hello");
  }
  if (hello.value != kProtocolVersion) {
    throw BridgeError(fmt::format("it speaks version {} of the bridge, and the simulator {}",
                                  hello.value, kProtocolVersion));
  }
  body.remove_prefix(kGreeting.size());
  return body.empty() ? std::nullopt : std::optional(take_structure<RingsId>(body));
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

Server::Server(std::filesystem::path fabric_folder)
    : folder_(std::move(fabric_folder)), rings_(folder_) {
  watch(rings_.descriptor());
  add(Router::listen_locally(folder_));
}

std::filesystem::path Server::listen(const std::string& address) {
  add(Router::listen_on_tcp(address, folder_ / kTicketName));
  return folder_ / kTicketName;
}

void Server::add(std::unique_ptr<Router> router) {
  for (const int descriptor : routers_.emplace_back(std::move(router))->descriptors()) {
    watch(descriptor);
  }
}

Router& Server::router_of(const ClientId& client) const {
  return **std::ranges::find_if(routers_, [&](const auto& router) { return router->owns(client); });
}

bool Server::wait(std::chrono::milliseconds longest, int descriptor) {
  return wait_for_input(events_.empty() ? longest : 0ms, descriptor);
}

// While the rings or the simulation are busy, it looks at the descriptors only now and then.
bool Server::wait_for_input(std::chrono::milliseconds longest, int descriptor) {
  constexpr auto kBetweenPolls = 50us;
  rings_.ring_bells();
  for (const std::unique_ptr<Router>& router : routers_) {
    if (const std::optional<std::chrono::milliseconds> due = router->flush()) {
      longest = std::min(longest, *due);
      routers_have_work_ = true;
    }
  }
  watched_.front().fd = descriptor;
  for (pollfd& each : watched_) {
    each.revents = 0;
  }
  const auto has_input = [&] {
    if (const Clock::time_point now = Clock::now(); now >= next_poll_) {
      next_poll_ = now + kBetweenPolls;
      if (poll_descriptors(0ms)) {
        return true;
      }
    }
    return rings_.has_message();
  };
  if (!has_input() && longest > 0ms && !spin_.until(has_input)) {
    rings_.begin_sleep();
    poll_descriptors(rings_.has_message() ? 0ms : longest);
    rings_.end_sleep();
  }
  return watched_.front().revents != 0;
}

bool Server::poll_descriptors(std::chrono::milliseconds longest) {
  return poll(watched_.data(), watched_.size(), static_cast<int>(longest.count())) > 0;
}

void Server::collect_events() {
  // First, so that a program's end comes before whatever a later program asks.
  if (was_readable(rings_.descriptor())) {
    for (const ClientId& client : rings_.serve_sockets()) {
      connection_ended(client);
    }
  }
  const bool all_have_work = std::exchange(routers_have_work_, false);
  for (const std::unique_ptr<Router>& router : routers_) {
    if (all_have_work || std::ranges::any_of(router->descriptors(),
                                             [this](int each) { return was_readable(each); })) {
      router->take(*this);
    }
  }
  for (const ClientId& client : rings_.clients_with_messages()) {
    collect_from_ring(client);
  }
}

// At most one ringful, however fast the program refills it.
void Server::collect_from_ring(const ClientId& client) {
  MessageRings* const rings = rings_.of(client);
  try {
    for (std::uint32_t taken = 0; rings != nullptr && taken < SharedRing::kSlots; ++taken) {
      std::optional<Message> message = rings->receive();
      if (!message) {
        return;
      }
      events_.push_back({client, std::move(*message)});
    }
  } catch (const BridgeError& error) {
    rings_.remove(client);
    events_.push_back({client, ClientEvent::Breach{error.what()}});
  }
}

void Server::frame_arrived(const ClientId& client, std::string_view frame, bool has_more) {
  collect_from_ring(client);
  if (MessageRings* const rings = rings_.of(client)) {
    rings->count_received();
  }
  try {
    if (has_more) {
      throw BridgeError("a message has more than one frame");
    }
    events_.push_back({client, decode(frame)});
  } catch (const BridgeError& error) {
    events_.push_back({client, ClientEvent::Breach{error.what()}});
  }
}

void Server::connection_ended(const ClientId& client) {
  collect_from_ring(client);
  rings_.remove(client);
  events_.push_back({client});
}

void Server::dispatch(Listener& listener) {
  collect_events();
  for (std::size_t left = events_.size(); left > 0 && !events_.empty(); --left) {
    ClientEvent event = std::move(events_.front());
    events_.pop_front();
    handle(event, listener);
  }
}

void Server::handle(ClientEvent& event, Listener& listener) {
  if (std::holds_alternative<ClientEvent::Left>(event.what)) {
    return forget(event.client, listener);
  }
  try {
    if (const auto* breach = std::get_if<ClientEvent::Breach>(&event.what)) {
      throw BridgeError(breach->what);
    }
    auto& message = std::get<Message>(event.what);
    if (!clients_.contains(event.client)) {
      greet(event.client, message);
    } else if (!answer_about_dma(event.client, message)) {
      listener.message_arrived(event.client, message);
    }
  } catch (const BridgeError& error) {
    router_of(event.client)
        .send(event.client,
              encode({{.kind = Kind::kRefusal, .value = kProtocolVersion}, error.what()}), false);
    forget(event.client, listener);
  }
}

// Both ends count the socket's messages from the reply on.
void Server::greet(const ClientId& client, const Message& hello) {
  const std::optional<RingsId> id = check_hello(hello);
  if (id && !rings_.is_unclaimed(*id)) {
    throw BridgeError("its hello names rings that it was not given");
  }
  clients_.insert(client);
  reply(client, hello.call, kProtocolVersion);
  if (id) {
    rings_.claim(*id, client);
  }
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
  rings_.remove(client);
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
    const bool signalled = wait_for_input(10ms, signals ? signals->descriptor() : -1);
    for (collect_events(); seen < events_.size(); ++seen) {
      ClientEvent& event = events_[seen];
      if (event.client == sender && !std::holds_alternative<Message>(event.what)) {
        return std::nullopt;
      }
      if (event.client == sender && event.message_of(Kind::kDmaDone) != nullptr) {
        Message message = std::get<Message>(std::move(event.what));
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
  std::erase_if(events_, [&](const ClientEvent& event) {
    const Message* hello = event.message_of(Kind::kHello);
    const bool greets = hello != nullptr && !clients_.contains(event.client) &&
                        hello->value == kProtocolVersion && hello->body == kGreeting;
    if (greets) {
      greet(event.client, *hello);
    }
    return greets;
  });
  return std::ranges::any_of(events_, [stop = join_words({"stop"})](const ClientEvent& event) {
    const Message* command = event.message_of(Kind::kControl);
    return command != nullptr && command->body == stop;
  });
}

void Server::send(const ClientId& client, const Message& message) {
  MessageRings* const rings = rings_.of(client);
  if ((rings != nullptr && rings->send(message)) || !clients_.contains(client)) {
    return;
  }
  if (router_of(client).send(client, encode(message), is_unsolicited_mad(message)) &&
      rings != nullptr) {
    rings->count_sent();
  }
}

void Server::reply(const ClientId& client, CallId call, std::uint32_t value, std::string body) {
  send(client, {{.kind = Kind::kReply, .call = call, .value = value}, std::move(body)});
}

}  // namespace verbena::live
