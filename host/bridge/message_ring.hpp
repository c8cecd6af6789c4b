#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "verbena/host/bridge/message.hpp"

// On one machine, MADs, doorbells and interrupts cross the bridge in two rings in shared memory,
// one each way. All other messages, and those that do not fit, take the ZeroMQ socket. Each slot
// says how many messages its writer had sent on the socket before, so the two ways keep one order.
namespace verbena::bridge {

struct SharedRing {
  static constexpr std::uint32_t kSlots = 256;

  struct Slot {
    std::atomic<std::uint32_t> after_socket_messages;
    std::atomic<std::uint32_t> body_bytes;
    Header header;
    std::array<char, 360> body;  // a MAD behind its umad header takes 320
  };

  // Both count slots since the start, and wrap.
  alignas(64) std::atomic<std::uint32_t> written;
  alignas(64) std::atomic<std::uint32_t> read;
  // While the reader has threads that sleep, the writer wakes them with a byte on the bell socket.
  alignas(64) std::atomic<std::uint32_t> sleepers;
  std::atomic<std::uint32_t> bell_has_rung;
  alignas(64) std::array<Slot, kSlots> slots;
};

struct SharedRings {
  SharedRing to_simulator;
  SharedRing to_program;
};

// Names a program's rings in its hello.
enum class RingsId : std::uint64_t {};

enum class End : std::uint8_t { kProgram, kSimulator };

// One end's view of the rings. It trusts nothing in them, as the other end may write any byte at
// any time. It is for one thread at a time, except for has_message() and the calls about sleep.
class MessageRings {
 public:
  MessageRings(SharedRings& shared, End end);

  // False if the message must take the socket. Call count_sent() once it has.
  bool send(const Message& message);
  void count_sent() { ++socket_messages_sent_; }
  // True, once for each sleep of the other end, if it must be woken for what was sent.
  bool take_need_for_bell();

  // Call receive() until it gives nothing before each message from the socket, and count_received()
  // after it. Throws BridgeError if the other end has broken the rules.
  std::optional<Message> receive();
  void count_received() { ++socket_messages_received_; }
  // True if receive() would give a message or throw.
  bool has_message() const;

  // Check has_message() between the first of these and the sleep.
  void begin_sleep() { ++in_.sleepers; }
  void end_sleep() { --in_.sleepers; }
  void bell_was_heard() { in_.bell_has_rung = 0; }

 private:
  SharedRing& in_;
  SharedRing& out_;
  End end_;
  std::uint32_t written_ = 0;
  std::uint32_t read_by_other_end_ = 0;  // when it last mattered
  std::uint32_t socket_messages_sent_ = 0;
  std::atomic<std::uint32_t> read_ = 0;
  std::atomic<std::uint32_t> socket_messages_received_ = 0;
  bool has_sent_since_bell_ = false;
};

}  // namespace verbena::bridge
