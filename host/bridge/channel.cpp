#include "verbena/host/bridge/channel.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace verbena::bridge {
namespace {

// Holds the free descriptors below 10, which shell scripts take by number. libzmq ends a process
// that has closed one of its descriptors.
class LowDescriptorsHeld {
 public:
  LowDescriptorsHeld() {
    constexpr int kLastForScripts = 9;
    while (held_.empty() || (held_.back() >= 0 && held_.back() < kLastForScripts)) {
      held_.push_back(eventfd(0, EFD_CLOEXEC));
    }
  }
  ~LowDescriptorsHeld() { std::ranges::for_each(held_, close); }
  LowDescriptorsHeld(const LowDescriptorsHeld&) = delete;
  LowDescriptorsHeld& operator=(const LowDescriptorsHeld&) = delete;

 private:
  std::vector<int> held_;
};

}  // namespace

Channel::Channel(const FabricAddress& address, Rings rings) {
  const LowDescriptorsHeld held;
  dealer_descriptors_ = dealer_.emplace(address).descriptors();
  std::unique_ptr<RingLink> link;
  if (rings == Rings::kIfLocal && !address.keys) {
    link = RingLink::fetch(rings_address(address.path));
  }
  call({{.kind = Kind::kHello, .value = kProtocolVersion},
        std::string(kGreeting) + (link ? bytes_of_structure(link->id()) : "")});
  link_ = std::move(link);
  greeted_ = true;
}

void Channel::send(const Message& message) {
  if (!dealer_) {
    return;
  }
  if (!refusal_.empty() || dealer_->ended()) {
    fail();
  }
  if (link_ && link_->rings().send(message)) {
    return link_->ring_bell_if_needed();
  }
  if (!dealer_->send(encode(message))) {
    fail();
  }
  if (link_) {
    link_->rings().count_sent();
  }
}

CallId Channel::send_call(Message message) {
  message.call = CallId{++calls_};
  send(message);
  return message.call;
}

std::optional<Message> Channel::receive() {
  if (!dealer_) {
    return std::nullopt;
  }
  if (!link_) {
    return receive_from_socket();
  }
  if (!held_ && !has_message_in_ring()) {
    held_ = receive_from_socket();
  }
  if (std::optional<Message> message = link_->rings().receive()) {
    return message;
  }
  if (held_) {
    link_->rings().count_received();
  }
  return std::exchange(held_, std::nullopt);
}

std::optional<Message> Channel::receive_from_socket() {
  while (socket_has_news_.load(std::memory_order_relaxed) && socket_has_news_.exchange(false)) {
    const std::optional<std::string> frame = dealer_->receive();
    if (!frame && !dealer_->ended()) {
      break;
    }
    socket_has_news_ = true;
    if (!frame) {
      fail();
    }
    Message message = decode(*frame);
    if (message.kind == Kind::kRefusal) {
      refusal_ = "the simulator refused this program: " + message.body;
      fail();
    }
    if (message.kind != Kind::kProbe) {
      return message;
    }
  }
  return std::nullopt;
}

int Channel::wait(pollfd* also, int timeout_ms) {
  const auto end_sleep = [](RingLink* link) { link->rings().end_sleep(); };
  const std::unique_ptr<RingLink, decltype(end_sleep)> sleeper(link_.get());
  if (link_) {
    link_->rings().begin_sleep();
  }
  // The socket tells why the bell has ended.
  std::array<pollfd, 5> watched{{also != nullptr ? *also : pollfd{-1},
                                 {link_ && !bell_has_ended_ ? link_->bell() : -1, POLLIN},
                                 {dealer_descriptors_[0], POLLIN},
                                 {dealer_descriptors_[1], POLLIN},
                                 {dealer_descriptors_[2], POLLIN}}};
  const bool has_message = has_message_in_ring();
  const int ready = poll(watched.data(), watched.size(), has_message ? 0 : timeout_ms);
  if (also != nullptr) {
    *also = watched[0];
  }
  if (watched[1].revents != 0 && !link_->hear_bell()) {
    bell_has_ended_ = true;
  }
  if ((watched[2].revents | watched[3].revents | watched[4].revents) != 0) {
    socket_has_news_ = true;
  }
  return ready == 0 && has_message ? 1 : ready;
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
