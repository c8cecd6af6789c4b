#include "verbena/host/preload/interfaces.hpp"

#include <net/if_arp.h>

#include <algorithm>
#include <cstring>

#include "verbena/host/preload/hosts.hpp"

namespace verbena::preload {
namespace {

template <class Predicate>
std::optional<Interface> find_interface(Predicate is_wanted) {
  const std::vector<Interface> all = host_interfaces();
  const auto found = std::ranges::find_if(all, is_wanted);
  return found == all.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

std::vector<Interface> host_interfaces() {
  std::vector<Interface> all;
  const HostDescription* const host = this_host();
  if (host != nullptr && has_own_network()) {
    all.push_back({{"lo"},
                   1,
                   IFF_UP | IFF_RUNNING | IFF_LOOPBACK,
                   socket_address(INADDR_LOOPBACK),
                   socket_address(IN_CLASSA_NET),
                   UINT16_MAX + 1,
                   ARPHRD_LOOPBACK});
  }
  for (unsigned device = 0; host != nullptr && device < host->addresses.size(); ++device) {
    all.push_back({{},
                   HostDescription::kFirstInterfaceIndex + device,
                   IFF_UP | IFF_RUNNING | IFF_MULTICAST,
                   socket_address(host->addresses[device]),
                   socket_address(IN_CLASSB_NET),
                   HostDescription::kInterfaceMtu,
                   ARPHRD_INFINIBAND});
    ("ib" + std::to_string(device)).copy(all.back().name.data(), IFNAMSIZ - 1);
  }
  return all;
}

bool hides_machine() {
  return has_own_network() && this_host() != nullptr;
}

std::optional<Interface> interface_named(const char* name) {
  return find_interface([name](const Interface& each) {
    return std::strncmp(each.name.data(), name, IFNAMSIZ) == 0;
  });
}

std::optional<Interface> interface_numbered(unsigned index) {
  return find_interface([index](const Interface& each) { return each.index == index; });
}

}  // namespace verbena::preload
