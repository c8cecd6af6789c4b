// Hosts' names and addresses. Each address is in 127.0.0.0/8, so the machine's own TCP and UDP,
// with which many RDMA programs start, work between them.

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/netlink.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "verbena/host/preload/hook.hpp"
#include "verbena/host/preload/process.hpp"

using namespace verbena::preload;

namespace {

sockaddr_in socket_address(std::uint32_t address) {
  return {.sin_family = AF_INET, .sin_addr = {htonl(address)}};
}

// The name, or the address of the simulated host that has it.
class NameOrAddress {
 public:
  explicit NameOrAddress(const char* name) : text_(name) {
    in6_addr numeric{};
    if (name == nullptr || inet_pton(AF_INET, name, &numeric) == 1 ||
        inet_pton(AF_INET6, name, &numeric) == 1) {
      return;
    }
    if (const std::optional<std::uint32_t> address = address_of_host(name)) {
      const in_addr found{htonl(*address)};
      text_ = inet_ntop(AF_INET, &found, digits_.data(), INET_ADDRSTRLEN);
    }
  }

  const char* c_str() const { return text_; }

 private:
  const char* text_;
  std::array<char, INET_ADDRSTRLEN> digits_{};
};

struct Interface {
  ifaddrs entry{};
  sockaddr_in address{};
  sockaddr_in mask{};
};
constexpr const char* kInterfaceName = "ib0";

bool is_simulated(const sockaddr* address, socklen_t size) {
  constexpr std::uint32_t kNetwork = 0x7F01;
  return size >= sizeof(sockaddr_in) && address->sa_family == AF_INET &&
         ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr) >> 16 == kNetwork;
}

}  // namespace

VERBENA_HOOK(int, getaddrinfo,
             (const char* name, const char* service, const addrinfo* hints, addrinfo** list)) {
  return VERBENA_REAL(getaddrinfo)(NameOrAddress(name).c_str(), service, hints, list);
}

VERBENA_HOOK(hostent*, gethostbyname, (const char* name)) {
  return VERBENA_REAL(gethostbyname)(NameOrAddress(name).c_str());
}

VERBENA_HOOK(int, getifaddrs, (ifaddrs * *list)) {
  const int result = VERBENA_REAL(getifaddrs)(list);
  if (const std::optional<SimulatedHost> host = result == 0 ? this_host() : std::nullopt) {
    auto* added = new Interface{{}, socket_address(host->address), socket_address(0xFFFF'0000)};
    added->entry = {*list, const_cast<char*>(kInterfaceName), IFF_UP | IFF_RUNNING | IFF_MULTICAST,
                    reinterpret_cast<sockaddr*>(&added->address),
                    reinterpret_cast<sockaddr*>(&added->mask)};
    *list = &added->entry;
  }
  return result;
}

VERBENA_HOOK(void, freeifaddrs, (ifaddrs * list)) {
  if (list != nullptr && list->ifa_name == kInterfaceName) {
    delete reinterpret_cast<Interface*>(std::exchange(list, list->ifa_next));
  }
  VERBENA_REAL(freeifaddrs)(list);
}

// Without it, the libraries look in sysfs.
VERBENA_HOOK(int, socket, (int family, int type, int protocol)) {
  if (family == AF_NETLINK && protocol == NETLINK_RDMA) {
    errno = EPROTONOSUPPORT;
    return -1;
  }
  return VERBENA_REAL(socket)(family, type, protocol);
}

VERBENA_HOOK(int, connect, (int descriptor, const sockaddr* address, socklen_t size)) {
  constexpr std::string_view kAddressCache = "/run/ibacm";
  if (address != nullptr && size >= sizeof(sa_family_t) + kAddressCache.size() &&
      address->sa_family == AF_UNIX &&
      std::string_view(reinterpret_cast<const sockaddr_un*>(address)->sun_path,
                       kAddressCache.size()) == kAddressCache) {
    errno = ECONNREFUSED;  // the machine's own knows nothing of this fabric
    return -1;
  }
  // The other end should see this host's address, and not 127.0.0.1. A bound socket refuses.
  if (const auto host =
          address != nullptr && is_simulated(address, size) ? this_host() : std::nullopt) {
    const sockaddr_in own = socket_address(host->address);
    syscall(SYS_bind, descriptor, &own, sizeof own);  // not librspreload's bind()
  }
  return VERBENA_REAL(connect)(descriptor, address, size);
}
