// The C library's calls and the ioctls that ask about network interfaces.

#include <ifaddrs.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "verbena/host/preload/hook.hpp"
#include "verbena/host/preload/hosts.hpp"
#include "verbena/host/preload/interfaces.hpp"

using namespace verbena::preload;

namespace {

// An entry of getifaddrs(). It is ours if its name lies within it.
struct ListEntry {
  ifaddrs entry{};
  Interface interface;
};

void describe(const Interface& interface, unsigned long request, ifreq& answer) {
  std::memcpy(answer.ifr_name, interface.name.data(), IFNAMSIZ);
  answer.ifr_ifru = {};
  switch (request) {
    case SIOCGIFFLAGS:
      answer.ifr_flags = static_cast<short>(interface.flags);
      break;
    case SIOCGIFADDR:
    case SIOCGIFNETMASK:
      std::memcpy(&answer.ifr_addr, request == SIOCGIFADDR ? &interface.address : &interface.mask,
                  sizeof(sockaddr_in));
      break;
    case SIOCGIFMTU:
      answer.ifr_mtu = interface.mtu;
      break;
    case SIOCGIFHWADDR:
      answer.ifr_hwaddr.sa_family = interface.type;
      break;
    default:
      answer.ifr_ifindex = static_cast<int>(interface.index);
  }
}

void list_interfaces(ifconf& list) {
  const std::vector<Interface> all = host_interfaces();
  const std::size_t count =
      list.ifc_req == nullptr ? all.size() : std::min(all.size(), list.ifc_len / sizeof(ifreq));
  for (std::size_t index = 0; list.ifc_req != nullptr && index < count; ++index) {
    describe(all[index], SIOCGIFADDR, list.ifc_req[index]);
  }
  list.ifc_len = static_cast<int>(count * sizeof(ifreq));
}

}  // namespace

std::optional<int> verbena::preload::interface_ioctl(unsigned long request, void* argument) {
  constexpr auto kRequests =
      std::to_array<unsigned long>({SIOCGIFCONF, SIOCGIFNAME, SIOCGIFFLAGS, SIOCGIFADDR,
                                    SIOCGIFNETMASK, SIOCGIFMTU, SIOCGIFHWADDR, SIOCGIFINDEX});
  if (argument == nullptr || std::ranges::count(kRequests, request) == 0) {
    return std::nullopt;
  }
  if (request == SIOCGIFCONF) {
    return hides_machine() ? (list_interfaces(*static_cast<ifconf*>(argument)), std::optional(0))
                           : std::nullopt;
  }
  ifreq& asked = *static_cast<ifreq*>(argument);
  if (const auto found = request == SIOCGIFNAME ? interface_numbered(asked.ifr_ifindex)
                                                : interface_named(asked.ifr_name)) {
    describe(*found, request, asked);
    return 0;
  }
  if (!hides_machine()) {
    return std::nullopt;
  }
  errno = ENODEV;
  return -1;
}

VERBENA_HOOK(int, getifaddrs, (ifaddrs * *list)) {
  *list = nullptr;
  if (!hides_machine() && VERBENA_REAL(getifaddrs)(list) != 0) {
    return -1;
  }
  const std::vector<Interface> all = host_interfaces();
  std::for_each(all.rbegin(), all.rend(), [list](const Interface& interface) {
    auto* const added = new ListEntry{{}, interface};
    added->entry = {*list, added->interface.name.data(), interface.flags,
                    reinterpret_cast<sockaddr*>(&added->interface.address),
                    reinterpret_cast<sockaddr*>(&added->interface.mask)};
    *list = &added->entry;
  });
  return 0;
}

VERBENA_HOOK(void, freeifaddrs, (ifaddrs * list)) {
  while (list != nullptr &&
         list->ifa_name == reinterpret_cast<char*>(list) + offsetof(ListEntry, interface)) {
    delete reinterpret_cast<ListEntry*>(std::exchange(list, list->ifa_next));
  }
  VERBENA_REAL(freeifaddrs)(list);
}

VERBENA_HOOK(unsigned, if_nametoindex, (const char* name)) {
  if (const std::optional<Interface> found = interface_named(name)) {
    return found->index;
  }
  errno = ENODEV;
  return hides_machine() ? 0 : VERBENA_REAL(if_nametoindex)(name);
}

VERBENA_HOOK(char*, if_indextoname, (unsigned index, char* name)) {
  if (const std::optional<Interface> found = interface_numbered(index)) {
    return std::strncpy(name, found->name.data(), IFNAMSIZ);
  }
  errno = ENXIO;
  return hides_machine() ? nullptr : VERBENA_REAL(if_indextoname)(index, name);
}

// The list is made as the C library's is, so that its if_freenameindex() frees it.
VERBENA_HOOK(void*, if_nameindex, ()) {
  if (!hides_machine()) {
    return VERBENA_REAL(if_nameindex)();
  }
  using Entry = struct if_nameindex;
  const std::vector<Interface> all = host_interfaces();
  // NOLINTNEXTLINE(cppcoreguidelines-no-malloc)
  auto* const list = static_cast<Entry*>(std::calloc(all.size() + 1, sizeof(Entry)));
  for (std::size_t index = 0; list != nullptr && index < all.size(); ++index) {
    list[index] = {all[index].index, strdup(all[index].name.data())};
  }
  return list;
}
