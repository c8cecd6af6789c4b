#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "verbena/host/bridge/fabric_address.hpp"

namespace verbena::bridge {

// A ZeroMQ DEALER's connection to the simulator's ROUTER, on a unix socket or over TCP. It never
// reconnects, as a simulator that came back would know nothing of this program.
class Dealer {
 public:
  explicit Dealer(const FabricAddress& address);
  ~Dealer();
  Dealer(const Dealer&) = delete;
  Dealer& operator=(const Dealer&) = delete;

  // False if the connection has ended.
  bool send(const std::string& frame);
  // Never waits.
  std::optional<std::string> receive();
  // Known once receive() has given all that there was.
  bool ended() const { return ended_; }
  // One of these is readable when receive() may have news.
  std::array<int, 3> descriptors() const;

 private:
  struct Sockets;

  std::unique_ptr<Sockets> sockets_;
  bool ended_ = false;
};

}  // namespace verbena::bridge
