#pragma once

#include <netinet/in.h>

#include <optional>
#include <string>

#include "verbena/host/bridge/host_description.hpp"

// The simulated hosts' names and addresses. The simulator is asked once for each, over a connection
// that lasts no longer, so a shell that only wants its host name gets no thread of ours.
namespace verbena::preload {

using bridge::HostDescription;

// `name` may also be an adapter's address as text. Each is null if there is no such host, or no
// fabric. The result lasts as long as the process.
const HostDescription* host_named(const std::string& name);
const HostDescription* host_with_address(std::uint32_t address);
const HostDescription* this_host();

// False under `verbena exec --network shared`, which leaves a program the machine's own sockets and
// interfaces.
bool has_own_network();
// True for the port of the simulator's own TCP endpoint, which is on the real network.
bool is_bridge_port(in_port_t port);

// -1 if the descriptor is no socket of the kernel's, as under librspreload.
int socket_option(int descriptor, int level, int name);
inline sockaddr_in socket_address(std::uint32_t address) {
  return {.sin_family = AF_INET, .sin_addr = {htonl(address)}};
}
std::string dotted(std::uint32_t address);

}  // namespace verbena::preload
