#pragma once

#include "verbena/rtl_models/nic/infiniband/messages.hpp"
#include "verbena/rtl_models/nic/infiniband/reorder_counter.hpp"
#include "verbena/rtl_models/nic/nic_resources.hpp"
#include "verbena/rtl_models/transport/queue_pairs.hpp"

namespace verbena::offload {
class Card;
class StallingUplink;
class Uplink;
}  // namespace verbena::offload

namespace verbena::chip {

class HostQueues;
class IpoibUplink;
class IwarpEngine;
class QueuePairMux;
class TransportEngine;

// How a NIC's TCP side is connected.
struct OffloadStraps {
  offload::Uplink* ethernet = nullptr;  // in place of IPoIB
  // Optional: makes what stands between the card and its uplink.
  std::function<std::unique_ptr<offload::Uplink>(offload::Uplink&)> impair;
  std::uint64_t seed = 0;
};

// The NIC. It builds each of its engines on first use, and gives an arriving packet to one of them
// by its DestQP and opcode.
class NicChip final : public Chip {
 public:
  NicChip(const sc_core::sc_module_name& name, sim::Context& context, const Straps& straps,
          blocks::BlockFactory& factory, const TransportStraps& transport,
          OffloadStraps offload = {});
  ~NicChip() override;

  void reset() override;

  // A workload's side. Messages pass once firmware has enabled the light contexts.
  MessageChannel& open_channel(const ChannelSetup& setup, ChannelObserver& observer);
  void set_receiver(MessageReceiver& receiver);
  // The engines, for workloads and debuggers. A driver uses the host sockets.
  QueuePairs& queue_pairs();
  HostQueues& host_queues();
  offload::Card& card();
  // Null until firmware has made a context.
  const HostQueues* host_queues_in_use() const { return host_queues_.get(); }
  // The payload that programs' InfiniBand QPs have sent to other ports, repeats included.
  std::uint64_t programs_bytes_sent() const { return resources_.programs_bytes_sent; }
  // Null until card() has been called.
  const offload::Card* card_in_use() const { return card_.get(); }
  // Null until firmware has set congestion control up.
  const RateLimiter* rate_limiter_in_use() const { return rate_limiter_.get(); }

  // It costs time, so it is off until this is called.
  void count_reordering() { reordering_ = std::make_unique<ReorderCounter>(); }
  // Null if it is off.
  const ReorderCounter* reordering() const { return reordering_.get(); }

 private:
  friend struct NicPrefetcher;

  bool read_registers(std::uint32_t address, wire::Bytes data) const override;
  bool write_registers(std::uint32_t address, wire::ConstBytes data) override;
  void packet_arrived(link::Port& port, sim::Packet& packet) override;
  void packet_leaving(link::Port& port, sim::Packet& packet, Picoseconds start,
                      Picoseconds end) override;
  void packet_not_sent(link::Port& port, sim::Packet& packet, link::DropReason reason) override;
  void link_changed(link::Port& port) override;
  void port_activated(link::Port& port) override;
  void transmit_mad(const MadDescriptor& descriptor) override;
  bool ring_doorbell(ContextNumber qp, std::uint32_t requests) override;
  bool arm(ContextNumber cq, bool solicited_only) override;
  pcie::SubmissionQueue::Consumer* offload_consumer() override;
  void reset_engines() override;
  bool has_offload_work() const override;
  bool has_pacing_work() const override;

  void dispatch(link::Port& port, sim::Packet& packet);
  TransportEngine& transport();
  IpoibUplink& ipoib();
  IwarpEngine& iwarp();
  RateLimiter& rate_limiter();

  NicResources resources_;
  std::unique_ptr<ReorderCounter> reordering_;
  std::unique_ptr<TransportEngine> transport_;
  std::unique_ptr<RateLimiter> rate_limiter_;
  std::unique_ptr<HostQueues> host_queues_;
  OffloadStraps offload_;
  std::unique_ptr<IpoibUplink> ipoib_;
  std::unique_ptr<offload::Uplink> impaired_;
  std::unique_ptr<offload::StallingUplink> stalling_;  // only if blocks may be RTL
  std::unique_ptr<offload::Card> card_;
  std::unique_ptr<IwarpEngine> iwarp_;
  std::unique_ptr<QueuePairMux> queue_pairs_;
};

}  // namespace verbena::chip
