#include "verbena/cosim/bridge/ring_server.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <system_error>

#include "verbena/host/bridge/fabric_address.hpp"

namespace verbena::live {

using bridge::RingLink;
using bridge::RingsId;

RingServer::RingServer(const std::filesystem::path& fabric_folder)
    : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  const sockaddr_un address = bridge::rings_address(fabric_folder);
  epoll_event readable{EPOLLIN, {nullptr}};
  if (bind(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(socket_, SOMAXCONN) != 0 ||
      epoll_ctl(epoll_, EPOLL_CTL_ADD, socket_, &readable) != 0) {
    throw std::system_error(errno, std::generic_category(), address.sun_path);
  }
}

RingServer::~RingServer() {
  close(socket_);
  close(epoll_);
}

std::vector<ClientId> RingServer::serve_sockets() {
  std::vector<ClientId> gone;
  std::array<epoll_event, 64> events;
  const int count = std::max(epoll_wait(epoll_, events.data(), events.size(), 0), 0);
  for (const epoll_event& event : std::span(events).first(count)) {
    auto* const link = static_cast<RingLink*>(event.data.ptr);
    if (link == nullptr) {
      accept_program();
    } else if (!link->hear_bell() || (event.events & EPOLLHUP) != 0) {
      const std::optional<ClientId>& client = links_.at(link->id()).client;
      client ? gone.push_back(*client) : drop(link->id());
    }
  }
  return gone;
}

// A program that gets no rings uses its ZeroMQ socket for everything.
void RingServer::accept_program() {
  constexpr int kDescriptorsKeptFree = 32;
  const int accepted = accept4(socket_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (accepted < 0 || accepted >= sysconf(_SC_OPEN_MAX) - kDescriptorsKeptFree) {
    close(accepted);
  } else if (std::unique_ptr<RingLink> link = RingLink::offer(accepted)) {
    epoll_event readable{EPOLLIN, {link.get()}};
    epoll_ctl(epoll_, EPOLL_CTL_ADD, accepted, &readable);
    const RingsId id = link->id();
    links_.emplace(id, Link{std::move(link)});
  }
}

bool RingServer::is_unclaimed(RingsId id) const {
  const auto found = links_.find(id);
  return found != links_.end() && !found->second.client;
}

void RingServer::claim(RingsId id, const ClientId& client) {
  Link& link = links_.at(id);
  link.client = client;
  claimed_[client] = link.link.get();
}

void RingServer::remove(const ClientId& client) {
  if (const auto claimed = claimed_.extract(client)) {
    drop(claimed.mapped()->id());
  }
}

// A child that has yet to exec may keep the socket open, and so in the epoll set.
void RingServer::drop(RingsId id) {
  epoll_ctl(epoll_, EPOLL_CTL_DEL, links_.at(id).link->bell(), nullptr);
  links_.erase(id);
}

bridge::MessageRings* RingServer::of(const ClientId& client) const {
  const auto found = claimed_.find(client);
  return found != claimed_.end() ? &found->second->rings() : nullptr;
}

bool RingServer::has_message() const {
  return std::ranges::any_of(claimed_,
                             [](const auto& entry) { return entry.second->rings().has_message(); });
}

std::vector<ClientId> RingServer::clients_with_messages() const {
  std::vector<ClientId> clients;
  for (const auto& [client, link] : claimed_) {
    if (link->rings().has_message()) {
      clients.push_back(client);
    }
  }
  return clients;
}

void RingServer::ring_bells() {
  for (const auto& [client, link] : claimed_) {
    link->ring_bell_if_needed();
  }
}

void RingServer::begin_sleep() {
  for (const auto& [client, link] : claimed_) {
    link->rings().begin_sleep();
  }
}

void RingServer::end_sleep() {
  for (const auto& [client, link] : claimed_) {
    link->rings().end_sleep();
  }
}

}  // namespace verbena::live
