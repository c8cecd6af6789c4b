#include "verbena/host/driver/cm/channel.hpp"

#include <cerrno>

#include "verbena/host/driver/iwarp/iwarp_endpoint.hpp"

namespace verbena::driver::cm {

Manager* Channel::device_with(Ipv4Address address) const {
  const auto found = std::ranges::find(
      devices_, address, [](const Manager* device) { return device->directory.self().address; });
  return found == devices_.end() ? nullptr : *found;
}

Endpoint& Channel::add(PortSpace space, QpKind kind) {
  std::unique_ptr<Endpoint> endpoint;
  if (device_ == DeviceKind::kInfiniBand) {
    endpoint = std::make_unique<Endpoint>(*devices_.front(), *this, space, kind);
  } else if (space == PortSpace::kTcp) {
    endpoint = std::make_unique<IwarpEndpoint>(*devices_.front(), *this);
  } else {
    throw FileError(EPROTONOSUPPORT);
  }
  const Endpoint::Handle handle = endpoint->handle;
  return *endpoints_.emplace(handle, std::move(endpoint)).first->second;
}

Endpoint& Channel::find(std::uint32_t handle) const {
  const auto found = endpoints_.find(Endpoint::Handle{handle});
  if (found == endpoints_.end()) {
    throw FileError(ENOENT);
  }
  // A request's endpoint is not the program's until it has read of it.
  Endpoint* const endpoint = found->second.get();
  if (endpoint->uid == 0 && std::ranges::count(events_, endpoint, &Unread::child) != 0) {
    throw FileError(ENOENT);
  }
  return *endpoint;
}

std::uint32_t Channel::destroy(const Endpoint& endpoint) {
  for (const Unread& unread : withdraw(endpoint)) {
    if (unread.child != nullptr) {
      endpoints_.extract(unread.child->handle);
    }
  }
  return endpoints_.extract(endpoint.handle).mapped()->events_read;
}

std::uint32_t Channel::leave(Groups::MemberId member) {
  for (const auto& [handle, endpoint] : endpoints_) {
    if (endpoint->memberships.contains(member)) {
      const std::uint32_t events_read = endpoint->memberships.at(member).events_read;
      endpoint->leave(member);
      std::erase_if(events_, [member](const Unread& unread) { return unread.member == member; });
      update_readable();
      return events_read;
    }
  }
  throw FileError(ENOENT);
}

std::uint32_t Channel::adopt(Endpoint& endpoint) {
  Channel& previous = *endpoint.channel;
  const auto take = [&](Endpoint& moved) {
    endpoints_.insert(previous.endpoints_.extract(moved.handle));
    moved.channel = this;
  };
  take(endpoint);
  for (const Unread& unread : previous.withdraw(endpoint)) {
    if (unread.child != nullptr) {
      take(*unread.child);
    }
    push(unread);
  }
  return endpoint.events_read;
}

// Before it has accepted a request, a program has no way to hear of it. Its ACCEPT fails instead.
void Channel::post(Endpoint& endpoint, Event event) {
  if (endpoint.uid != 0) {
    event.uid = endpoint.uid;
    event.id = raw(endpoint.handle);
    push({event, &endpoint});
  }
}

void Channel::post(Endpoint& endpoint, Groups::MemberId member, Event event) {
  event.uid = endpoint.memberships.at(member).uid;
  event.id = raw(member);
  push({event, &endpoint, nullptr, member});
}

void Channel::post_request(Endpoint& listener, Endpoint& child, Event event) {
  event.uid = listener.uid;
  event.id = raw(child.handle);
  push({event, &listener, &child});
}

// A listener has no other events.
std::size_t Channel::unread_requests(const Endpoint& listener) const {
  return std::ranges::count(events_, &listener, &Unread::endpoint);
}

Event Channel::take_event() {
  if (events_.empty()) {
    throw FileError(EAGAIN);
  }
  const Unread unread = events_.front();
  events_.pop_front();
  update_readable();
  ++unread.endpoint->events_read;
  if (unread.member) {
    ++unread.endpoint->memberships.at(*unread.member).events_read;
  }
  return unread.event;
}

void Channel::push(const Unread& unread) {
  events_.push_back(unread);
  update_readable();
}

std::deque<Channel::Unread> Channel::withdraw(const Endpoint& endpoint) {
  const auto is_its = [&](const Unread& unread) { return unread.endpoint == &endpoint; };
  std::deque<Unread> withdrawn;
  std::ranges::copy_if(events_, std::back_inserter(withdrawn), is_its);
  std::erase_if(events_, is_its);
  update_readable();
  return withdrawn;
}

}  // namespace verbena::driver::cm
