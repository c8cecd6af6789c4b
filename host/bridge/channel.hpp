#pragma once

#include <array>
#include <memory>
#include <optional>

#include "verbena/host/bridge/fabric_address.hpp"
#include "verbena/host/bridge/message.hpp"

namespace verbena::bridge {

// A program's connection to a live fabric, for one thread at a time. Once the simulator has gone,
// or has refused the program, every call throws BridgeError.
class Channel {
 public:
  // Connects and shakes hands.
  explicit Channel(const FabricAddress& address);
  ~Channel();

  void send(const Message& message);
  // Gives the message a new id, sends it, and returns the id that its reply will have.
  CallId send_call(Message message);
  // Never waits.
  std::optional<Message> receive();
  // Waits for the reply, and drops all else that comes meanwhile.
  Message call(Message message);
  void check_connection();

  // Waits until receive() or check_connection() may have news. Unlike the rest, it may be called
  // beside another thread's calls; that thread must then call receive() after it has sent.
  void wait() const;

 private:
  struct Sockets;

  std::unique_ptr<Sockets> sockets_;
  std::array<int, 2> descriptors_{};
  std::uint32_t calls_ = 0;
  bool greeted_ = false;
  std::string failure_;
};

}  // namespace verbena::bridge
