#include "verbena/host/preload/hosts.hpp"

#include <arpa/inet.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>

#include "verbena/host/bridge/channel.hpp"
#include "verbena/host/preload/no_cancellation.hpp"

namespace verbena::preload {
namespace {

std::optional<HostDescription> ask_simulator(const std::string& name) {
  const NoCancellation guard;
  const int error = errno;
  std::optional<HostDescription> host;
  try {
    const bridge::Message reply =
        bridge::Channel(bridge::find_fabric({})).call({{.kind = bridge::Kind::kDescribe}, name});
    if (reply.value == 0) {
      host = HostDescription::decode(reply.body);
    }
  } catch (const std::exception&) {
    // The program is told that the fabric has gone when it looks for the device.
  }
  errno = error;
  return host;
}

struct KnownHosts {
  // Never destroyed, as other threads and exit handlers may outlast static objects.
  static KnownHosts& get() {
    static KnownHosts* const known = [] {
      pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                     [] { get().mutex.unlock(); });
      return new KnownHosts;
    }();
    return *known;
  }

  std::mutex mutex;
  std::map<std::string, std::optional<HostDescription>> by_name;
};

}  // namespace

const HostDescription* host_named(const std::string& name) {
  KnownHosts& known = KnownHosts::get();
  std::unique_lock lock(known.mutex);
  auto entry = known.by_name.find(name);
  if (entry == known.by_name.end()) {
    lock.unlock();
    std::optional<HostDescription> host = ask_simulator(name);
    lock.lock();
    entry = known.by_name.emplace(name, std::move(host)).first;
  }
  const std::optional<HostDescription>& host = entry->second;
  return host ? &*host : nullptr;
}

const HostDescription* host_with_address(std::uint32_t address) {
  constexpr std::uint32_t kNetwork = 0x7F01;
  return address >> 16 == kNetwork ? host_named(dotted(address)) : nullptr;
}

const HostDescription* this_host() {
  const char* name = std::getenv(bridge::kHostVariable);
  return host_named(name != nullptr ? name : "");
}

bool has_own_network() {
  const char* network = std::getenv(bridge::kNetworkVariable);
  return network == nullptr || std::string_view(network) != "shared";
}

bool is_bridge_port(in_port_t port) {
  try {
    return bridge::find_fabric({}).endpoint.ends_with(':' + std::to_string(ntohs(port)));
  } catch (const std::exception&) {
    return false;
  }
}

int socket_option(int descriptor, int level, int name) {
  int value = -1;
  socklen_t size = sizeof value;
  const int error = errno;
  syscall(SYS_getsockopt, descriptor, level, name, &value, &size);
  errno = error;
  return value;
}

std::string dotted(std::uint32_t address) {
  std::array<char, INET_ADDRSTRLEN> text{};
  const in_addr raw_address{htonl(address)};
  return inet_ntop(AF_INET, &raw_address, text.data(), text.size());
}

}  // namespace verbena::preload
