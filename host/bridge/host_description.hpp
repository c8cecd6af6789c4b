#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "verbena/host/bridge/message.hpp"

namespace verbena::bridge {

// The reply to Describe: a simulated host as its sockets see it. Addresses are in host byte order.
struct HostDescription {
  // Each of the host's devices has one interface: ib0, ib1 and so on.
  static constexpr unsigned kFirstInterfaceIndex = 1001;
  static constexpr int kInterfaceMtu = 2044;

  // Throws BridgeError.
  static HostDescription decode(std::string_view body) {
    const auto socket_address = take_structure<std::uint32_t>(body);
    std::vector<std::uint32_t> addresses(take_structure<std::uint16_t>(body));
    for (std::uint32_t& address : addresses) {
      address = take_structure<std::uint32_t>(body);
    }
    return {std::string(body), socket_address, addresses};
  }

  std::string encode() const {
    std::string body = bytes_of_structure(socket_address) +
                       bytes_of_structure(static_cast<std::uint16_t>(addresses.size()));
    for (const std::uint32_t address : addresses) {
      body += bytes_of_structure(address);
    }
    return body + hostname;
  }

  std::string hostname;
  // All its TCP and UDP sockets are bound to this, whichever of its addresses a program names.
  std::uint32_t socket_address = 0;
  std::vector<std::uint32_t> addresses;  // of its interfaces
};

}  // namespace verbena::bridge
