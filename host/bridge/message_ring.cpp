#include "verbena/host/bridge/message_ring.hpp"

#include <utility>

namespace verbena::bridge {
namespace {

// These need no reply, and are sent for each MAD, request or completion.
bool takes_ring(Kind kind, End sender) {
  return sender == End::kProgram
             ? kind == Kind::kWrite || kind == Kind::kIdle || kind == Kind::kSleep
             : kind == Kind::kData || kind == Kind::kReadable || kind == Kind::kWake;
}

}  // namespace

MessageRings::MessageRings(SharedRings& shared, End end)
    : in_(end == End::kProgram ? shared.to_program : shared.to_simulator),
      out_(end == End::kProgram ? shared.to_simulator : shared.to_program),
      end_(end) {}

bool MessageRings::send(const Message& message) {
  SharedRing::Slot& slot = out_.slots[written_ % SharedRing::kSlots];
  if (!takes_ring(message.kind, end_) || message.body.size() > slot.body.size()) {
    return false;
  }
  const auto is_full = [this] { return written_ - read_by_other_end_ >= SharedRing::kSlots; };
  if (is_full()) {
    read_by_other_end_ = out_.read.load(std::memory_order_acquire);
    if (is_full()) {
      return false;
    }
  }
  slot.after_socket_messages.store(socket_messages_sent_, std::memory_order_relaxed);
  slot.body_bytes.store(static_cast<std::uint32_t>(message.body.size()), std::memory_order_relaxed);
  slot.header = static_cast<const Header&>(message);
  message.body.copy(slot.body.data(), slot.body.size());
  out_.written = ++written_;
  has_sent_since_bell_ = true;
  return true;
}

bool MessageRings::take_need_for_bell() {
  return std::exchange(has_sent_since_bell_, false) && out_.sleepers != 0 &&
         out_.bell_has_rung.exchange(1) == 0;
}

bool MessageRings::has_message() const {
  const std::uint32_t next = read_.load(std::memory_order_relaxed);
  if (in_.written == next) {
    return false;
  }
  const std::uint32_t awaited =
      in_.slots[next % SharedRing::kSlots].after_socket_messages.load(std::memory_order_relaxed);
  return static_cast<std::int32_t>(awaited - socket_messages_received_) <= 0;
}

std::optional<Message> MessageRings::receive() {
  if (!has_message()) {
    return std::nullopt;
  }
  const std::uint32_t next = read_.load(std::memory_order_relaxed);
  const SharedRing::Slot& slot = in_.slots[next % SharedRing::kSlots];
  const std::uint32_t bytes = slot.body_bytes.load(std::memory_order_relaxed);
  if (in_.written - next > SharedRing::kSlots || bytes > slot.body.size()) {
    throw BridgeError("a ring's index or a length in it is out of range");
  }
  // It is checked in this copy, which the other end cannot change.
  Message message{slot.header, {slot.body.data(), bytes}};
  if (!takes_ring(message.kind, end_ == End::kProgram ? End::kSimulator : End::kProgram)) {
    throw BridgeError("a ring holds a kind of message that must take the socket");
  }
  read_.store(next + 1, std::memory_order_relaxed);
  in_.read.store(next + 1, std::memory_order_release);
  return message;
}

}  // namespace verbena::bridge
