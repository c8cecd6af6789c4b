#include "verbena/rtl_models/nic/infiniband/light_requesters.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace verbena::chip {
namespace {

constexpr std::uint8_t kRetries = 7;
// A transient, link-local group; the rest of a light group's GID is its LID.
constexpr std::uint64_t kGroupPrefix = 0xFF12'0000'0000'0000;

std::uint64_t record_key(std::uint32_t channel, Lid peer) {
  return std::uint64_t{channel} << 16 | raw(peer);
}

AddressVector path_of(const Message& message) {
  const bool to_group = is_multicast(message.destination);
  return {.dgid = to_group ? Gid{kGroupPrefix, Guid{raw(message.destination)}} : Gid{},
          .dlid = message.destination,
          .sl = message.sl,
          .global = to_group};
}

}  // namespace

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
    const Message& message = queue.front();
    queue.pop_front();
    SendWork work{.id = message.id,
                  .opcode = message.immediate ? WorkOpcode::kSendWithImmediate : WorkOpcode::kSend,
                  .length = message.bytes,
                  .immediate = message.immediate.value_or(0)};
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
      channel->observer.message_sent(id, WorkStatus::kSuccess);
    }
    channel->observer.message_issued(end);
  }

  // After a failure the QP flushes all its work through here. What the observer posts meanwhile
  // goes to a new connection.
  void send_done(const SendWork& work, WorkStatus status) override {
    if (status == WorkStatus::kSuccess && qp.type() != QpType::kRc) {
      return;  // its last packet has been made, and has yet to leave
    }
    ChannelObserver& observer = channel->observer;
    sim::Calendar& calendar = qp.calendar();
    if (status != WorkStatus::kSuccess && !std::exchange(has_failed, true)) {
      owner.detach(*this, true);
      calendar.at<&LightRequesters::list_as_idle>(calendar.now(), &owner, this);
    }
    const bool was_issued = outstanding > unissued;
    observer.message_sent(work.id, status);
    if (!was_issued) {
      --unissued;
      observer.message_issued(calendar.now());
    }
    // Only now, or the observer's posts could take this connection for another peer.
    if (--outstanding == 0 && !has_failed) {
      owner.list_as_idle(this);
    }
  }

  LightRequesters& owner;
  Channel* channel = nullptr;
  Ring<Message> queue;            // posted, and not yet fetched by the QP
  std::uint32_t outstanding = 0;  // posted, and not yet reported as sent
  std::uint32_t unissued = 0;
  std::uint32_t index;
  bool is_attached = false;  // it is the one that its channel uses for its peer
  bool is_listed = false;    // in `idle_`
  bool has_failed = false;
  QueuePair qp;
};

LightRequesters::LightRequesters(Scheduler& scheduler, const std::optional<LightRange>& range)
    : scheduler_(scheduler), range_(range) {}

LightRequesters::~LightRequesters() = default;

MessageChannel& LightRequesters::open_channel(const ChannelSetup& setup,
                                              ChannelObserver& observer) {
  if (channels_.size() == 1U << LightRange::kChannelBits) {
    throw std::length_error("a NIC has at most 2,048 message channels");
  }
  return *channels_.emplace_back(std::make_unique<Channel>(*this, setup, observer));
}

void LightRequesters::resume() {
  for (const auto& connection : connections_) {
    if (!connection->queue.empty()) {
      connection->ring();
    }
  }
  for (const auto& [channel, message] : std::exchange(held_, {})) {
    post(*channel, message);
  }
}

void LightRequesters::post(Channel& channel, const Message& message) {
  if (!range_) [[unlikely]] {
    held_.emplace_back(&channel, message);
    return;
  }
  if (scheduler_.context().calendar.now() >= epoch_end_) [[unlikely]] {
    begin_epoch();
  }
  if (channel.latest == nullptr ||
      (channel.setup.type == QpType::kRc &&
       channel.latest->qp.context().path.dlid != message.destination)) {
    channel.latest = &connect(channel, message);
  }
  channel.latest->post(message);
}

LightRequesters::Connection& LightRequesters::connect(Channel& channel, const Message& message) {
  const ChannelSetup& setup = channel.setup;
  const bool is_reliable = setup.type == QpType::kRc;
  const std::uint64_t key = record_key(channel.index, message.destination);
  const std::uint64_t first_use = std::uint64_t{epoch_name_} << (kFailureBits + kPsnBits);
  const std::uint64_t record = is_reliable ? records_.find(key).value_or(first_use) : 0;
  if ((record & kOpen) != 0) {
    return *connections_[record & ~kOpen];
  }

  Connection& connection = take_idle_connection();
  connection.channel = &channel;
  connection.is_attached = true;
  connection.has_failed = false;
  if (is_reliable) {
    records_.set(key, kOpen | connection.index);
  }
  const Qpn number = range_->number(channel.index, setup.ack_every != 0,
                                    static_cast<std::uint32_t>(record >> kPsnBits));
  connection.qp.open(
      number, setup.type, connection,
      {.tag = setup.tag,
       .ack_interval = setup.ack_every != 0 ? setup.ack_every : QpOptions::kAckInterval,
       .moves_bytes = false});
  connection.qp.modify({.state = QpState::kRts,
                        .port = setup.port,
                        .pkey_index = message.pkey_index,
                        .mtu = message.mtu,
                        .timeout = setup.ack_timeout,
                        .retries = kRetries,
                        .peer = number,
                        .send_psn = wrap_psn(record),
                        .path = path_of(message)});
  return connection;
}

LightRequesters::Connection& LightRequesters::take_idle_connection() {
  while (!idle_.empty()) {
    Connection& connection = *idle_.front();
    idle_.pop_front();
    if (connection.outstanding == 0 && connection.qp.turn.waiting) {
      idle_.push_back(&connection);  // the scheduler has yet to let go of it
      break;
    }
    connection.is_listed = false;
    if (connection.outstanding == 0) {
      detach(connection, false);
      return connection;
    }
  }
  return *connections_.emplace_back(
      std::make_unique<Connection>(*this, static_cast<std::uint32_t>(connections_.size())));
}

// After a failure nobody knows which PSN the responder expects, so the next generation starts anew.
void LightRequesters::detach(Connection& connection, bool has_failed) {
  if (!std::exchange(connection.is_attached, false)) {
    return;
  }
  if (connection.channel->latest == &connection) {
    connection.channel->latest = nullptr;
  }
  QueuePair& qp = connection.qp;
  if (qp.type() == QpType::kRc) {
    constexpr std::uint32_t kFailureMask = (1U << kFailureBits) - 1;
    // A reset of the NIC takes the range away, but leaves it aligned to its size.
    std::uint32_t generation = raw(qp.number()) % kLightQpCount >> LightRange::kGenerationShift;
    if (has_failed) {
      generation = (generation & ~kFailureMask) | ((generation + 1) & kFailureMask);
    }
    name_last_used_[generation >> kFailureBits] = epochs_;
    records_.set(
        record_key(connection.channel->index, qp.context().path.dlid),
        std::uint64_t{generation} << kPsnBits | (has_failed ? 0 : qp.requester().unused_psn()));
  }
}

void LightRequesters::list_as_idle(Connection* connection) {
  if (!std::exchange(connection->is_listed, true)) {
    idle_.push_back(connection);
  }
}

// Responders forget a quiet peer after the range's PSN lifetime. So a requester forgets its idle
// peers well before that, and meets them again under a generation that no responder remembers.
void LightRequesters::begin_epoch() {
  epoch_end_ = scheduler_.context().calendar.now() + Picoseconds{range_->psn_lifetime.count / 4};
  for (const auto& connection : connections_) {
    if (connection->qp.type() == QpType::kRc && connection->outstanding == 0) {
      detach(*connection, false);
    }
  }
  name_last_used_[epoch_name_] = epochs_++;
  records_ = {};
  for (const auto& connection : connections_) {
    if (const QueuePair& qp = connection->qp; qp.type() == QpType::kRc && connection->is_attached) {
      records_.set(record_key(connection->channel->index, qp.context().path.dlid),
                   kOpen | connection->index);
      name_last_used_[range_->generation_of(qp.number()) >> kFailureBits] = epochs_;
    }
  }
  epoch_name_ = static_cast<std::uint32_t>(std::ranges::min_element(name_last_used_) -
                                           name_last_used_.begin());
}

QueuePair* LightRequesters::find(const sim::Packet& response) {
  const std::uint32_t channel = range_->channel_of(response.destination_qp);
  if (channel >= channels_.size()) {
    return nullptr;
  }
  Connection* connection = channels_[channel]->latest;
  if (connection == nullptr || connection->qp.context().path.dlid != response.slid) {
    const std::uint64_t record = records_.find(record_key(channel, response.slid)).value_or(0);
    connection = (record & kOpen) != 0 ? connections_[record & ~kOpen].get() : nullptr;
  }
  return connection != nullptr && connection->qp.number() == response.destination_qp
             ? &connection->qp
             : nullptr;
}

}  // namespace verbena::chip
