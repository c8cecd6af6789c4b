#pragma once

#include <map>

#include "verbena/host/driver/cm/address.hpp"

namespace verbena::driver::cm {

class Endpoint;
struct Manager;

// One endpoint's use of a port.
struct Binding {
  Endpoint* endpoint;
  PortSpace space;
  std::uint16_t port = 0;
  std::optional<Address::Family> only;  // else it takes both
  const Manager* device = nullptr;      // else it takes all of the host's
  bool reusable = false;
  bool listening = false;
};

// Who has which port. A device has one address, so only devices, families and reuse let two share
// one.
class PortTable {
 public:
  // Port 0 becomes a free one. It throws EADDRINUSE or EADDRNOTAVAIL, and keeps the reference.
  void add(Binding& binding);
  void remove(const Binding& binding);
  // A listener shares its port with nobody. It throws EADDRINUSE.
  void listen(Binding& binding) const;
  Endpoint* listener(wire::cm::ServiceId service, Address::Family family,
                     const Manager& device) const;

 private:
  void check_free(const Binding& binding, bool may_reuse) const;
  std::uint16_t ephemeral_port(PortSpace space);

  std::multimap<wire::cm::ServiceId, const Binding*> bindings_;
  std::uint32_t ports_tried_ = 0;
};

}  // namespace verbena::driver::cm
