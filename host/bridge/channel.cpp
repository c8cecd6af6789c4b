#include "verbena/host/bridge/channel.hpp"

namespace verbena::bridge {

Channel::Channel(const FabricAddress& address)
    : transport_(address.keys ? connect_curve(address.endpoint, *address.keys)
                              : connect_ipc(socket_address(address.path))) {
  call({{.kind = Kind::kHello, .value = kProtocolVersion}, std::string(kGreeting)});
  greeted_ = true;
}

void Channel::send(const Message& message) {
  if (!refusal_.empty() || !transport_->send(encode(message))) {
    fail();
  }
}

CallId Channel::send_call(Message message) {
  message.call = CallId{++calls_};
  send(message);
  return message.call;
}

std::optional<Message> Channel::receive() {
  const std::optional<std::string> frame = transport_->receive();
  if (!frame) {
    if (transport_->ended()) {
      fail();
    }
    return std::nullopt;
  }
  Message message = decode(*frame);
  if (message.kind == Kind::kRefusal) {
    refusal_ = "the simulator refused this program: " + message.body;
    fail();
  }
  return message;
}

Message Channel::call(Message message) {
  const CallId id = send_call(std::move(message));
  for (;; wait()) {
    while (std::optional<Message> reply = receive()) {
      if (reply->kind == Kind::kReply && reply->call == id) {
        return *reply;
      }
    }
  }
}

void Channel::fail() {
  if (!refusal_.empty()) {
    throw BridgeError(refusal_);
  }
  throw BridgeError(greeted_ ? "the simulator has gone"
                             : "the simulator is not running, or does not accept these keys");
}

}  // namespace verbena::bridge
