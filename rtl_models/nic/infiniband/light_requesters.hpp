#pragma once

#include <array>
#include <memory>
#include <vector>

#include "verbena/rtl_models/nic/infiniband/light_range.hpp"
#include "verbena/rtl_models/nic/infiniband/messages.hpp"
#include "verbena/rtl_models/nic/infiniband/psn_table.hpp"
#include "verbena/rtl_models/transport/queue_pair.hpp"

namespace verbena::chip {

// The sending ends of a NIC's light contexts. An RC channel gets a queue pair for a peer when it
// first posts to it. Once all is acknowledged, that QP may be taken for another peer, and only the
// next PSN is kept. So the QPs follow the messages in flight, and not the pairs of hosts.
class LightRequesters {
 public:
  // `range` is null while firmware has not enabled it.
  LightRequesters(Scheduler& scheduler, const std::optional<LightRange>& range);
  ~LightRequesters();

  // Throws std::length_error if the NIC has no more channels.
  MessageChannel& open_channel(const ChannelSetup& setup, ChannelObserver& observer);
  // A port has become Active, or the range has been enabled.
  void resume();
  // The QP that a response is for, or null.
  QueuePair* find(const sim::Packet& response);

 private:
  friend struct NicPrefetcher;

  class Channel;
  class Connection;

  // A record is the index of an open connection, or else a generation and the next PSN.
  static constexpr unsigned kPsnBits = 24;
  static constexpr unsigned kRecordBits = kPsnBits + LightRange::kGenerationBits + 1;
  static constexpr std::uint64_t kOpen = std::uint64_t{1} << (kRecordBits - 1);
  static constexpr unsigned kFailureBits = LightRange::kFailureBits;
  static constexpr unsigned kEpochNames = 1U << (LightRange::kGenerationBits - kFailureBits);

  void post(Channel& channel, const Message& message);
  Connection& connect(Channel& channel, const Message& message);
  Connection& take_idle_connection();
  void detach(Connection& connection, bool has_failed);
  void list_as_idle(Connection* connection);
  void begin_epoch();

  Scheduler& scheduler_;
  const std::optional<LightRange>& range_;
  Picoseconds epoch_end_;
  Connection* latest_ = nullptr;  // to have had a response
  Ring<Connection*> idle_;        // some may have got work again
  std::vector<std::unique_ptr<Channel>> channels_;
  std::vector<std::unique_ptr<Connection>> connections_;
  PsnTable<kRecordBits> records_;                   // by channel and peer
  std::vector<std::pair<Channel*, Message>> held_;  // posted while the range was not enabled
  std::uint32_t epochs_ = 0;
  std::uint32_t epoch_name_ = 0;
  std::array<std::uint32_t, kEpochNames> name_last_used_{};  // in which epoch
};

}  // namespace verbena::chip
