#pragma once

#include <optional>
#include <utility>

#include "verbena/rtl_models/nic/infiniband/light_requesters.hpp"

namespace verbena::chip {

inline AddressVector path_of(const Message& message) {
  // A transient, link-local group; the rest of a light group's GID is its LID.
  constexpr std::uint64_t kGroupPrefix = 0xFF12'0000'0000'0000;
  const bool to_group = is_multicast(message.destination);
  return {.dgid = to_group ? Gid{kGroupPrefix, Guid{raw(message.destination)}} : Gid{},
          .dlid = message.destination,
          .sl = message.sl,
          .global = to_group};
}

// Only a write's packets may be routed adaptively. They all go to address 0.
inline WorkOpcode opcode_for(const Message& message, QpType type) {
  if (type == QpType::kRc) {
    return message.immediate ? WorkOpcode::kWriteWithImmediate : WorkOpcode::kWrite;
  }
  return message.immediate ? WorkOpcode::kSendWithImmediate : WorkOpcode::kSend;
}

class LightRequesters::Channel final : public MessageChannel {
 public:
  Channel(LightRequesters& requesters, const ChannelSetup& its_setup, ChannelObserver& its_observer)
      : owner(requesters),
        setup(its_setup),
        observer(its_observer),
        index(static_cast<std::uint32_t>(requesters.channels_.size())) {}

  void post(const Message& message) override { owner.post(*this, message); }

  LightRequesters& owner;
  ChannelSetup setup;
  ChannelObserver& observer;
  std::uint32_t index;
  Connection* latest = nullptr;  // over UC and UD, its only one
};

// A queue pair, and the host that it sees: a send queue of messages.
class LightRequesters::Connection final : public IdleQueuePairHost {
 public:
  Connection(LightRequesters& requesters, std::uint32_t place)
      : owner(requesters), index(place), qp(requesters.scheduler_) {}

  void post(const Message& message) {
    queue.push_back(message);
    ++outstanding;
    ++unissued;
    ring();
  }

  void ring() {
    qp.turn.sl = queue.front().sl;
    qp.requester().ring();
    owner.scheduler_.wake(qp);
  }

  std::optional<SendWork> next_send() override {
    if (queue.empty() || (!has_failed && qp.port().state() != PortState::kActive)) {
      return std::nullopt;
    }
    const Message message = queue.front();
    queue.pop_front();
    if (queue.empty() && !has_failed) {
      qp.requester().host_is_empty();
    }
    SendWork work{.id = message.id,
                  .opcode = opcode_for(message, qp.type()),
                  .length = message.bytes,
                  .immediate = message.immediate.value_or(0),
                  .offered_at = message.offered_at};
    if (qp.type() != QpType::kRc) {  // then no earlier message is still in the QP
      work.to = path_of(message);
      work.remote_qp = work.to.global ? kMulticastQp : qp.number();
      work.remote_qkey = kLightQKey;
      qp.set_path(work.to, message.pkey_index);
      qp.set_mtu(message.mtu);
    }
    return work;
  }

  void send_issued(std::uint64_t id, Picoseconds end) override {
    --unissued;
    if (qp.type() != QpType::kRc) {
      --outstanding;
      observer->message_sent(id, WorkStatus::kSuccess);
    }
    observer->message_issued(id, end);
  }

  // After a failure the QP flushes all its work through here. What the observer posts meanwhile
  // goes to a new connection.
  void send_done(const SendWork& work, WorkStatus status) override {
    if (status == WorkStatus::kSuccess && qp.type() != QpType::kRc) {
      return;  // its last packet has been made, and has yet to leave
    }
    sim::Calendar& calendar = qp.calendar();
    if (status != WorkStatus::kSuccess && !std::exchange(has_failed, true)) {
      owner.detach(*this, true);
      calendar.at<&LightRequesters::list_as_idle>(calendar.now(), &owner, this);
    }
    const bool was_issued = outstanding > unissued;
    observer->message_sent(work.id, status);
    if (!was_issued) {
      --unissued;
      observer->message_issued(work.id, calendar.now());
    }
    // Only now, or the observer's posts could take this connection for another peer.
    if (--outstanding == 0 && !has_failed) {
      owner.list_as_idle(this);
    }
  }

  LightRequesters& owner;
  Channel* channel = nullptr;
  ChannelObserver* observer = nullptr;  // the channel's
  Ring<Message> queue;                  // posted, and not yet fetched by the QP
  std::uint32_t outstanding = 0;        // posted, and not yet reported as sent
  std::uint32_t unissued = 0;
  std::uint32_t index;
  bool is_attached = false;  // it is the one that its channel uses for its peer
  bool is_listed = false;    // in `idle_`
  bool has_failed = false;
  QueuePair qp;
};

}  // namespace verbena::chip
