#pragma once

#include "verbena/host/bridge/message.hpp"
#include "verbena/host/bridge/transport.hpp"

namespace verbena::bridge {

// A program's connection to a live fabric, for one thread at a time. Once the simulator has gone,
// or has refused the program, calls throw BridgeError.
class Channel {
 public:
  // Connects and shakes hands.
  explicit Channel(const FabricAddress& address);

  void send(const Message& message);
  // Gives the message a new id, sends it, and returns the id that its reply will have.
  CallId send_call(Message message);
  // Never waits.
  std::optional<Message> receive();
  // Waits for the reply, and drops all else that comes meanwhile.
  Message call(Message message);

  pid_t simulator() const { return transport_->peer_process(); }
  // Until receive() may have news; see Transport.
  int wait(pollfd* also = nullptr, int timeout_ms = -1) const {
    return transport_->wait(also, timeout_ms);
  }

 private:
  [[noreturn]] void fail();

  std::unique_ptr<Transport> transport_;
  std::uint32_t calls_ = 0;
  bool greeted_ = false;
  std::string refusal_;
};

}  // namespace verbena::bridge
