#pragma once

#include <poll.h>

#include <atomic>
#include <memory>
#include <optional>

#include "verbena/host/bridge/dealer.hpp"
#include "verbena/host/bridge/ring_link.hpp"

namespace verbena::bridge {

// A program's connection to a live fabric, for one thread at a time. Once the simulator has gone,
// or has refused the program, calls throw BridgeError.
class Channel {
 public:
  enum class Rings : bool { kNone, kIfLocal };

  // Connects and shakes hands.
  explicit Channel(const FabricAddress& address, Rings rings = Rings::kNone);

  void send(const Message& message);
  // Gives the message a new id, sends it, and returns the id that its reply will have.
  CallId send_call(Message message);
  // Never waits. It looks at the socket only if wait() has found news there.
  std::optional<Message> receive();
  // Waits for the reply, and drops all else that comes meanwhile.
  Message call(Message message);
  // For the very end of the process: ends libzmq's threads. Nothing is sent or received after this.
  void shut_down() { dealer_.reset(); }

  bool has_rings() const { return link_ != nullptr; }
  // 0 unless it has rings.
  pid_t simulator() const { return link_ ? link_->other_process() : 0; }
  // Any thread may call these two at any time. The second is as poll() for `also`, whose events it
  // fills in, and ends too when receive() may have news.
  bool has_message_in_ring() const { return link_ && link_->rings().has_message(); }
  int wait(pollfd* also = nullptr, int timeout_ms = -1);

 private:
  std::optional<Message> receive_from_socket();
  [[noreturn]] void fail();

  std::optional<Dealer> dealer_;
  std::array<int, 3> dealer_descriptors_{};
  std::unique_ptr<RingLink> link_;
  std::atomic<bool> socket_has_news_ = true;
  std::atomic<bool> bell_has_ended_ = false;
  std::optional<Message> held_;  // from the socket, until the ring's earlier messages have gone
  std::uint32_t calls_ = 0;
  bool greeted_ = false;
  std::string refusal_;
};

}  // namespace verbena::bridge
