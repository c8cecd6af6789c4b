#pragma once

#include <net/if.h>
#include <netinet/in.h>

#include <array>
#include <optional>
#include <vector>

// The host's network interfaces: lo, and ib0, ib1 and so on for its devices. The machine's own are
// hidden, so that a program which picks an interface by itself stays on loopback.
namespace verbena::preload {

struct Interface {
  std::array<char, IFNAMSIZ> name{};
  unsigned index = 0;
  unsigned flags = 0;
  sockaddr_in address{};
  sockaddr_in mask{};
  int mtu = 0;
  sa_family_t type = 0;
};

// Under `--network shared` these are added to the machine's, and so have no lo. Empty without a
// fabric.
std::vector<Interface> host_interfaces();
bool hides_machine();
std::optional<Interface> interface_named(const char* name);
std::optional<Interface> interface_numbered(unsigned index);

// Serves the SIOCGIF requests about them, as ioctl() would. Nothing for any other request.
std::optional<int> interface_ioctl(unsigned long request, void* argument);

}  // namespace verbena::preload
