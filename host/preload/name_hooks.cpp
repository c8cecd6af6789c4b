// The host's name, and the resolver. Other names go to the machine's own sources.

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "verbena/host/preload/hook.hpp"
#include "verbena/host/preload/hosts.hpp"

using namespace verbena::preload;

namespace {

const HostDescription* host_for_name(const char* name) {
  in6_addr numeric{};
  const bool is_other = name == nullptr || *name == '\0' || std::string_view(name) == "localhost" ||
                        inet_pton(AF_INET, name, &numeric) == 1 ||
                        inet_pton(AF_INET6, name, &numeric) == 1;
  return is_other ? nullptr : host_named(name);
}

const HostDescription* host_for_address(const void* address, socklen_t size, int family) {
  in_addr ipv4{};
  if (address == nullptr || family != AF_INET || size != sizeof ipv4) {
    return nullptr;
  }
  std::memcpy(&ipv4, address, size);
  return host_with_address(ntohl(ipv4.s_addr));
}

// What a hostent points to.
struct HostEntry {
  std::array<char*, 2> addresses;
  char* no_aliases;
  in_addr address;
  std::array<char, HOST_NAME_MAX + 1> name;
};

// Hosts have IPv4 addresses only.
int fill_entry(const HostDescription& host, int family, hostent* entry, void* room,
               std::size_t size, hostent** result, int* error) {
  *result = nullptr;
  if (family != AF_INET) {
    *error = NO_DATA;
    return 0;
  }
  if (std::align(alignof(HostEntry), sizeof(HostEntry), room, size) == nullptr) {
    *error = NETDB_INTERNAL;
    return errno = ERANGE;
  }
  auto* const stored = new (room) HostEntry{.address = {htonl(host.addresses.front())}};
  host.hostname.copy(stored->name.data(), stored->name.size() - 1);
  stored->addresses[0] = reinterpret_cast<char*>(&stored->address);
  *entry = {stored->name.data(), &stored->no_aliases, AF_INET, sizeof(in_addr),
            stored->addresses.data()};
  *result = entry;
  return 0;
}

hostent* static_entry(const HostDescription& host, int family) {
  static hostent entry;
  static HostEntry stored;
  hostent* result = nullptr;
  fill_entry(host, family, &entry, &stored, sizeof stored, &result, &h_errno);
  return result;
}

}  // namespace

VERBENA_HOOK(int, gethostname, (char* name, size_t size)) {
  const HostDescription* const host = this_host();
  if (host == nullptr) {
    return VERBENA_REAL(gethostname)(name, size);
  }
  std::memcpy(name, host->hostname.c_str(), std::min(size, host->hostname.size() + 1));
  if (size <= host->hostname.size()) {
    errno = ENAMETOOLONG;
    return -1;
  }
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
VERBENA_HOOK(int, __gethostname_chk, (char* name, size_t size, size_t room)) {
  return size <= room ? hook_gethostname(name, size)
                      : VERBENA_REAL(__gethostname_chk)(name, size, room);
}

VERBENA_HOOK(int, uname, (utsname * names)) {
  const int result = VERBENA_REAL(uname)(names);
  if (const HostDescription* host = result == 0 ? this_host() : nullptr) {
    names->nodename[host->hostname.copy(names->nodename, sizeof names->nodename - 1)] = '\0';
  }
  return result;
}

VERBENA_HOOK(long, gethostid, ()) {
  const HostDescription* const host = this_host();
  return host != nullptr ? long{host->socket_address} : VERBENA_REAL(gethostid)();
}

VERBENA_HOOK(int, getaddrinfo,
             (const char* name, const char* service, const addrinfo* hints, addrinfo** list)) {
  addrinfo asked = hints != nullptr ? *hints : addrinfo{.ai_flags = AI_V4MAPPED};
  const HostDescription* const host =
      (asked.ai_flags & AI_NUMERICHOST) == 0 ? host_for_name(name) : nullptr;
  if (host == nullptr) {
    return VERBENA_REAL(getaddrinfo)(name, service, hints, list);
  }
  asked.ai_flags &= ~AI_ADDRCONFIG;  // the host has an IPv4 address, even if the machine has none
  const int result =
      VERBENA_REAL(getaddrinfo)(dotted(host->addresses.front()).c_str(), service, &asked, list);
  if (result == 0 && (*list)->ai_canonname != nullptr) {
    std::free(
        (*list)->ai_canonname);  // NOLINT(cppcoreguidelines-no-malloc): as freeaddrinfo() does
    (*list)->ai_canonname = strdup(host->hostname.c_str());
  }
  return result;
}

VERBENA_HOOK(int, getnameinfo,
             (const sockaddr* address, socklen_t size, char* name, socklen_t name_room,
              char* service, socklen_t service_room, int flags)) {
  const bool wants_name = name != nullptr && name_room > 0 && (flags & NI_NUMERICHOST) == 0 &&
                          address != nullptr && size >= sizeof(sockaddr_in);
  const HostDescription* const host =
      !wants_name ? nullptr
                  : host_for_address(&reinterpret_cast<const sockaddr_in*>(address)->sin_addr,
                                     sizeof(in_addr), address->sa_family);
  if (host == nullptr) {
    return VERBENA_REAL(getnameinfo)(address, size, name, name_room, service, service_room, flags);
  }
  if (host->hostname.size() >= name_room) {
    return EAI_OVERFLOW;
  }
  std::memcpy(name, host->hostname.c_str(), host->hostname.size() + 1);
  return service == nullptr ? 0
                            : VERBENA_REAL(getnameinfo)(address, size, nullptr, 0, service,
                                                        service_room, flags & ~NI_NAMEREQD);
}

VERBENA_HOOK(hostent*, gethostbyname, (const char* name)) {
  const HostDescription* const host = host_for_name(name);
  return host != nullptr ? static_entry(*host, AF_INET) : VERBENA_REAL(gethostbyname)(name);
}

VERBENA_HOOK(hostent*, gethostbyname2, (const char* name, int family)) {
  const HostDescription* const host = host_for_name(name);
  return host != nullptr ? static_entry(*host, family) : VERBENA_REAL(gethostbyname2)(name, family);
}

VERBENA_HOOK(hostent*, gethostbyaddr, (const void* address, socklen_t size, int family)) {
  const HostDescription* const host = host_for_address(address, size, family);
  return host != nullptr ? static_entry(*host, family)
                         : VERBENA_REAL(gethostbyaddr)(address, size, family);
}

VERBENA_HOOK(int, gethostbyname_r,
             (const char* name, hostent* entry, char* room, size_t size, hostent** result,
              int* error)) {
  const HostDescription* const host = host_for_name(name);
  return host != nullptr ? fill_entry(*host, AF_INET, entry, room, size, result, error)
                         : VERBENA_REAL(gethostbyname_r)(name, entry, room, size, result, error);
}

VERBENA_HOOK(int, gethostbyname2_r,
             (const char* name, int family, hostent* entry, char* room, size_t size,
              hostent** result, int* error)) {
  const HostDescription* const host = host_for_name(name);
  return host != nullptr
             ? fill_entry(*host, family, entry, room, size, result, error)
             : VERBENA_REAL(gethostbyname2_r)(name, family, entry, room, size, result, error);
}

VERBENA_HOOK(int, gethostbyaddr_r,
             (const void* address, socklen_t length, int family, hostent* entry, char* room,
              size_t size, hostent** result, int* error)) {
  const HostDescription* const host = host_for_address(address, length, family);
  return host != nullptr ? fill_entry(*host, family, entry, room, size, result, error)
                         : VERBENA_REAL(gethostbyaddr_r)(address, length, family, entry, room, size,
                                                         result, error);
}
