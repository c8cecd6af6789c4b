#pragma once

#include <vector>

#include "verbena/host/driver/cm/local_port.hpp"
#include "verbena/host/driver/offload/offload_device.hpp"
#include "verbena/host/driver/offload/socket.hpp"

namespace verbena::driver::toe {

// The card's IP interface. On IPoIB it is up while the port is in the broadcast group.
class Interface {
 public:
  using Done = OffloadDriver::Done;

  Interface(Driver& driver, OffloadDevice& card);

  // `done` comes later.
  void when_up(Done done);
  bool is_up() const { return up_; }
  void chip_was_reset();
  // What was learned of the neighbours before this call is stale.
  void on_rejoin(std::function<void()> listener) { rejoined_ = std::move(listener); }

  bool is_ethernet() const { return ethernet_; }
  Ipv4Address address() const { return address_; }
  // The rest need it to be up.
  unsigned mtu() const { return mtu_; }
  Lid lid() const { return joined_as_.lid; }
  cm::LocalPort& port() { return port_; }

 private:
  // A change of any of these calls for a new join.
  struct Standing {
    bool active = false;
    Lid lid{};
    Lid manager{};
    PKey pkey{};
    unsigned reregistrations = 0;

    bool operator==(const Standing&) const = default;
  };

  void review();
  void join();
  void set_up(wire::ConstBytes group);
  void tell_waiting();

  Driver& driver_;
  OffloadDevice& card_;
  cm::LocalPort port_;
  bool ethernet_;
  Ipv4Address address_;
  unsigned mtu_;
  bool up_ = false;
  Standing joined_as_;
  std::optional<cm::LocalPort::QueryId> joining_;
  std::vector<Done> waiting_;
  std::uint32_t rounds_ = 0;  // of waiting, to tell a stale deadline
  std::function<void()> rejoined_;
};

}  // namespace verbena::driver::toe
