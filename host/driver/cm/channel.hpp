#pragma once

#include <deque>

#include "verbena/host/driver/cm/endpoint.hpp"
#include "verbena/host/driver/device_files.hpp"

namespace verbena::driver::cm {

// An event channel: the endpoints of one open file, and their unread events. A library may free an
// endpoint only after the events that it has read, so calls that end one return that count.
class Channel {
 public:
  // `devices` are those that the program sees.
  Channel(std::vector<Manager*> devices, const Opening& opening)
      : devices_(std::move(devices)),
        process_(opening.process),
        descriptor_(opening.descriptor),
        device_(opening.device) {}

  const std::vector<Manager*>& devices() const { return devices_; }
  // Null if none has that address.
  Manager* device_with(Ipv4Address address) const;

  Endpoint& add(PortSpace space, QpKind kind);
  // It throws ENOENT.
  Endpoint& find(std::uint32_t handle) const;
  std::uint32_t destroy(const Endpoint& endpoint);
  std::uint32_t leave(Groups::MemberId member);
  // From another channel, with its unread events.
  std::uint32_t adopt(Endpoint& endpoint);

  void post(Endpoint& endpoint, Event event);
  void post(Endpoint& endpoint, Groups::MemberId member, Event event);
  void post_request(Endpoint& listener, Endpoint& child, Event event);
  std::size_t unread_requests(const Endpoint& listener) const;
  // It throws EAGAIN.
  Event take_event();

 private:
  struct Unread {
    Event event;
    Endpoint* endpoint;
    Endpoint* child = nullptr;  // of a request; the program does not know of it yet
    std::optional<Groups::MemberId> member;
  };

  void push(const Unread& unread);
  std::deque<Unread> withdraw(const Endpoint& endpoint);
  void update_readable() { process_.set_readable(descriptor_, !events_.empty()); }

  std::vector<Manager*> devices_;
  Process& process_;
  Descriptor descriptor_;
  DeviceKind device_;
  std::deque<Unread> events_;
  std::map<Endpoint::Handle, std::unique_ptr<Endpoint>> endpoints_;
};

}  // namespace verbena::driver::cm
