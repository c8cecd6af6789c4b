#include "verbena/rtl_models/nic/infiniband/light_requesters.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "verbena/rtl_models/nic/infiniband/light_connection.hpp"

namespace verbena::chip {
namespace {

constexpr std::uint8_t kRetries = 7;

std::uint64_t record_key(std::uint32_t channel, Lid peer) {
  return std::uint64_t{channel} << 16 | raw(peer);
}

}  // namespace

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
  connection.observer = &channel.observer;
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
    // A reset of the NIC takes the range away, but leaves it aligned to its size.
    std::uint32_t generation = raw(qp.number()) % kLightQpCount >> LightRange::kGenerationShift;
    if (has_failed && !LightRange::is_dead(generation)) {
      ++generation;
    }
    name_last_used_[generation >> kFailureBits] = epochs_;
    if (has_failed && generation >> kFailureBits != epoch_name_) {
      generation = epoch_name_ << kFailureBits;  // this peer has not used the present name yet
    }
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
  const auto fits = [&response](const Connection* connection) {
    return connection != nullptr && connection->is_attached &&
           connection->qp.number() == response.destination_qp &&
           connection->qp.context().path.dlid == response.slid;
  };
  if (!fits(latest_)) {
    const std::uint64_t record =
        records_.find(record_key(range_->channel_of(response.destination_qp), response.slid))
            .value_or(0);
    latest_ = (record & kOpen) != 0 ? connections_[record & ~kOpen].get() : nullptr;
  }
  return fits(latest_) ? &latest_->qp : nullptr;
}

}  // namespace verbena::chip
