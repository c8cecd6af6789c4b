#pragma once

#include <cstdint>
#include <vector>

#include "verbena/rtl_models/link/port.hpp"

namespace verbena::chip {

// A part of the NIC that queues packets at its ports.
class PortClient {
 public:
  // One of its packets no longer waits: it has gone on the wire, or the port has refused it. Either
  // way it takes its time on the wire, from `start` to `end`, so that no client can spin.
  virtual void packet_left(link::Port& port, const sim::Packet& packet, Picoseconds start,
                           Picoseconds end, bool refused) = 0;

 protected:
  ~PortClient() = default;
};

// A port serves the inputs of a VL round robin. In a NIC those inputs are its senders, and this
// numbers them. Input 0 is the mailbox, or a user's module.
class PortInputs {
 public:
  // Returns the first of `count` inputs.
  std::uint16_t reserve(unsigned count, PortClient& client) {
    const auto first = static_cast<std::uint16_t>(clients_.size());
    clients_.resize(clients_.size() + count, &client);
    return first;
  }
  // Null for input 0.
  PortClient* client_of(const sim::Packet& packet) const { return clients_[packet.input]; }

 private:
  friend struct NicPrefetcher;

  std::vector<PortClient*> clients_{nullptr};
};

}  // namespace verbena::chip
