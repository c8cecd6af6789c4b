// Gives each host TCP and UDP ports of its own, on the machine's loopback and without a namespace.
//
// A host's sockets are bound to one address, 127.1.x.y, in place of the wildcard or of any of its
// interfaces' addresses. Its 127.0.0.1 is 127.2.x.y. Its ::1 is 127.3.x.y, as loopback has only one
// IPv6 address, and so is the wildcard of a socket that takes IPv6 alone.

#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "verbena/host/preload/hook.hpp"
#include "verbena/host/preload/hosts.hpp"
#include "verbena/host/preload/route_netlink.hpp"

using namespace verbena::preload;

namespace {

// To be added to a host's socket address.
constexpr std::uint32_t kItsLoopback = 0x1'0000;
constexpr std::uint32_t kItsIpv6Loopback = 0x2'0000;

// A copy of an IPv4 or IPv6 socket address.
class IpAddress {
 public:
  static std::optional<IpAddress> of(int descriptor, const void* address, socklen_t size) {
    IpAddress copy;
    if (address == nullptr || size < sizeof(sockaddr_in)) {
      return std::nullopt;
    }
    std::memcpy(&copy.bytes_, address, std::min<std::size_t>(size, sizeof copy.bytes_));
    const bool is_ip =
        (copy.is_ipv6() || copy.bytes_.sin6_family == AF_INET) && size >= copy.size();
    return is_ip && socket_option(descriptor, SOL_SOCKET, SO_DOMAIN) == copy.bytes_.sin6_family
               ? std::optional(copy)
               : std::nullopt;
  }

  bool is_ipv6() const { return bytes_.sin6_family == AF_INET6; }
  bool is(const in6_addr& address) const {
    return is_ipv6() && IN6_ARE_ADDR_EQUAL(&bytes_.sin6_addr, &address);
  }
  in_port_t port() const { return bytes_.sin6_port; }
  // Also of a v4-mapped address. In host byte order.
  std::optional<std::uint32_t> ipv4() const {
    if (is_ipv6() && !IN6_IS_ADDR_V4MAPPED(&bytes_.sin6_addr)) {
      return std::nullopt;
    }
    return ntohl(is_ipv6() ? bytes_.sin6_addr.s6_addr32[3] : bytes_.sin6_flowinfo);
  }

  // Of the same family and port.
  IpAddress with_ipv4(std::uint32_t address) const {
    IpAddress other = *this;
    if (is_ipv6()) {
      other.bytes_.sin6_addr = {};
      other.bytes_.sin6_addr.s6_addr32[2] = htonl(0xFFFF);
    }
    (is_ipv6() ? other.bytes_.sin6_addr.s6_addr32[3] : other.bytes_.sin6_flowinfo) = htonl(address);
    return other;
  }
  void set_ipv6(const in6_addr& address) { bytes_.sin6_addr = address; }
  void clear_port() { bytes_.sin6_port = 0; }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&bytes_); }
  socklen_t size() const { return is_ipv6() ? sizeof(sockaddr_in6) : sizeof(sockaddr_in); }

 private:
  // A sockaddr_in has its family and port in the same places, and its address in that of the flow
  // information.
  sockaddr_in6 bytes_{};
  static_assert(offsetof(sockaddr_in, sin_addr) == offsetof(sockaddr_in6, sin6_flowinfo));
};

IpAddress mapped_for(int descriptor, const IpAddress& asked, std::uint32_t address) {
  if (const int no = 0; asked.is_ipv6()) {
    syscall(SYS_setsockopt, descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
  }
  return asked.with_ipv4(address);
}

// Nothing if the address is to be left as it is.
std::optional<IpAddress> address_to_bind(int descriptor, const IpAddress& asked,
                                         const HostDescription& host) {
  const std::optional<std::uint32_t> ipv4 = asked.ipv4();
  if (asked.is(in6addr_loopback) ||
      (asked.is(in6addr_any) && socket_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY) == 1)) {
    return mapped_for(descriptor, asked, host.socket_address + kItsIpv6Loopback);
  }
  if (ipv4 == INADDR_LOOPBACK) {
    return asked.with_ipv4(host.socket_address + kItsLoopback);
  }
  if (asked.is(in6addr_any) || ipv4 == INADDR_ANY ||
      (ipv4 && std::ranges::count(host.addresses, *ipv4) > 0)) {
    return asked.with_ipv4(host.socket_address);
  }
  return std::nullopt;
}

// Whether a socket like this one is bound there. For TCP only a listener counts.
bool is_taken(int descriptor, std::uint32_t address, in_port_t port) {
  const int type = socket_option(descriptor, SOL_SOCKET, SO_TYPE);
  const int error = errno;
  const long probe = syscall(SYS_socket, AF_INET, type | SOCK_CLOEXEC, 0);
  const int reuse = type == SOCK_STREAM ? 1 : 0;
  sockaddr_in place = socket_address(address);
  place.sin_port = port;
  syscall(SYS_setsockopt, probe, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
  const bool taken = syscall(SYS_bind, probe, &place, sizeof place) != 0 && errno == EADDRINUSE;
  syscall(SYS_close, probe);
  errno = error;
  return taken;
}

// A port of localhost is the host's own if it has one, and else the machine's, such as an X
// server's.
std::optional<IpAddress> local_destination(int descriptor, const IpAddress& asked) {
  const HostDescription* const host =
      has_own_network() && !is_bridge_port(asked.port()) ? this_host() : nullptr;
  if (host == nullptr) {
    return std::nullopt;
  }
  for (const std::uint32_t address :
       {host->socket_address + (asked.ipv4() ? kItsLoopback : kItsIpv6Loopback),
        host->socket_address}) {
    if (is_taken(descriptor, address, asked.port())) {
      return mapped_for(descriptor, asked, address);
    }
  }
  return std::nullopt;
}

// Where a connection or a datagram really goes. Nothing if the address is to be left as it is.
std::optional<IpAddress> real_destination(int descriptor, const void* address, socklen_t size) {
  const std::optional<IpAddress> asked = IpAddress::of(descriptor, address, size);
  if (!asked) {
    return std::nullopt;
  }
  const std::optional<std::uint32_t> ipv4 = asked->ipv4();
  if (asked->is(in6addr_loopback) || asked->is(in6addr_any) || ipv4 == INADDR_LOOPBACK ||
      ipv4 == INADDR_ANY) {
    return local_destination(descriptor, *asked);
  }
  const HostDescription* const peer = ipv4 ? host_with_address(*ipv4) : nullptr;
  const HostDescription* const host = peer != nullptr ? this_host() : nullptr;
  if (host == nullptr) {
    return std::nullopt;
  }
  // The other end should see this host's address, and not 127.0.0.1. A bound socket refuses.
  IpAddress own = asked->with_ipv4(host->socket_address);
  own.clear_port();
  const int error = errno;
  syscall(SYS_bind, descriptor, own.get(), own.size());
  errno = error;
  return asked->with_ipv4(peer->socket_address);
}

// Turns a real address of this host's back into the one that the program knows.
int shown_as_asked(int (*ask)(int, sockaddr*, socklen_t*), int descriptor, sockaddr* address,
                   socklen_t* size) {
  const socklen_t room = size != nullptr ? *size : 0;
  const int result = ask(descriptor, address, size);
  std::optional<IpAddress> real = result == 0 && room > 0
                                      ? IpAddress::of(descriptor, address, std::min(room, *size))
                                      : std::nullopt;
  const std::uint32_t ipv4 = real ? real->ipv4().value_or(0) : 0;
  const bool may_be_ours = ipv4 >> 24 == IN_LOOPBACKNET && ipv4 != INADDR_LOOPBACK;
  const HostDescription* const host = may_be_ours ? this_host() : nullptr;
  if (!real || host == nullptr) {
    return result;
  }
  if (ipv4 == host->socket_address) {
    real = real->with_ipv4(host->addresses.front());
  } else if (ipv4 == host->socket_address + kItsLoopback) {
    real = real->with_ipv4(INADDR_LOOPBACK);
  } else if (ipv4 == host->socket_address + kItsIpv6Loopback) {
    real->set_ipv6(in6addr_loopback);
  }
  std::memcpy(address, real->get(), real->size());
  return result;
}

}  // namespace

// Without it, the libraries look in sysfs.
VERBENA_HOOK(int, socket, (int family, int type, int protocol)) {
  if (family == AF_NETLINK && protocol == NETLINK_RDMA) {
    errno = EPROTONOSUPPORT;
    return -1;
  }
  return VERBENA_REAL(socket)(family, type, protocol);
}

VERBENA_HOOK(int, bind, (int descriptor, const sockaddr* address, socklen_t size)) {
  const std::optional<IpAddress> asked = IpAddress::of(descriptor, address, size);
  const HostDescription* const host = asked && has_own_network() ? this_host() : nullptr;
  if (!asked || host == nullptr) {
    return VERBENA_REAL(bind)(descriptor, address, size);
  }
  if (const std::optional<IpAddress> real = address_to_bind(descriptor, *asked, *host)) {
    return VERBENA_REAL(bind)(descriptor, real->get(), real->size());
  }
  if (host_with_address(asked->ipv4().value_or(0)) != nullptr) {
    errno = EADDRNOTAVAIL;  // it is another host's
    return -1;
  }
  return VERBENA_REAL(bind)(descriptor, address, size);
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
  const std::optional<IpAddress> real = real_destination(descriptor, address, size);
  return VERBENA_REAL(connect)(descriptor, real ? real->get() : address,
                               real ? real->size() : size);
}

VERBENA_HOOK(ssize_t, sendto,
             (int descriptor, const void* data, size_t bytes, int flags, const sockaddr* address,
              socklen_t size)) {
  const std::optional<std::string> request = disguised_request(descriptor, data, bytes);
  const std::optional<IpAddress> real = real_destination(descriptor, address, size);
  return VERBENA_REAL(sendto)(descriptor, request ? request->data() : data, bytes, flags,
                              real ? real->get() : address, real ? real->size() : size);
}

VERBENA_HOOK(ssize_t, send, (int descriptor, const void* data, size_t bytes, int flags)) {
  const std::optional<std::string> request = disguised_request(descriptor, data, bytes);
  return VERBENA_REAL(send)(descriptor, request ? request->data() : data, bytes, flags);
}

VERBENA_HOOK(ssize_t, sendmsg, (int descriptor, const msghdr* message, int flags)) {
  if (message == nullptr) {
    return VERBENA_REAL(sendmsg)(descriptor, message, flags);
  }
  if (const auto request = message->msg_iovlen != 1
                               ? std::nullopt
                               : disguised_request(descriptor, message->msg_iov->iov_base,
                                                   message->msg_iov->iov_len)) {
    return hook_send(descriptor, request->data(), request->size(), flags);
  }
  msghdr readdressed = *message;
  const std::optional<IpAddress> real =
      real_destination(descriptor, message->msg_name, message->msg_namelen);
  if (real) {
    readdressed.msg_name = const_cast<sockaddr*>(real->get());
    readdressed.msg_namelen = real->size();
  }
  return VERBENA_REAL(sendmsg)(descriptor, &readdressed, flags);
}

VERBENA_HOOK(ssize_t, recvmsg, (int descriptor, msghdr* message, int flags)) {
  const std::optional<ssize_t> answer =
      message != nullptr ? receive_answer(descriptor, *message, flags) : std::nullopt;
  return answer ? *answer : VERBENA_REAL(recvmsg)(descriptor, message, flags);
}

VERBENA_HOOK(ssize_t, recvfrom,
             (int descriptor, void* data, size_t bytes, int flags, sockaddr* address,
              socklen_t* size)) {
  iovec room{data, bytes};
  msghdr message{address, address != nullptr && size != nullptr ? *size : 0, &room, 1};
  const std::optional<ssize_t> answer = receive_answer(descriptor, message, flags);
  if (answer && size != nullptr) {
    *size = message.msg_namelen;
  }
  return answer ? *answer : VERBENA_REAL(recvfrom)(descriptor, data, bytes, flags, address, size);
}

VERBENA_HOOK(ssize_t, recv, (int descriptor, void* data, size_t bytes, int flags)) {
  iovec room{data, bytes};
  msghdr message{.msg_iov = &room, .msg_iovlen = 1};
  const std::optional<ssize_t> answer = receive_answer(descriptor, message, flags);
  return answer ? *answer : VERBENA_REAL(recv)(descriptor, data, bytes, flags);
}

VERBENA_HOOK(int, getsockname, (int descriptor, sockaddr* address, socklen_t* size)) {
  return shown_as_asked(VERBENA_REAL(getsockname), descriptor, address, size);
}

VERBENA_HOOK(int, getpeername, (int descriptor, sockaddr* address, socklen_t* size)) {
  return shown_as_asked(VERBENA_REAL(getpeername), descriptor, address, size);
}
