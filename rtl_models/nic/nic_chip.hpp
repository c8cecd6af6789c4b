#pragma once

#include "verbena/rtl_models/chip/chip.hpp"
#include "verbena/rtl_models/transport/queue_pairs.hpp"
#include "verbena/rtl_models/nic/receive_engine.hpp"
#include "verbena/rtl_models/nic/infiniband/reorder_counter.hpp"
#include "verbena/rtl_models/nic/send_engine.hpp"

namespace verbena::offload {
class Card;
class Uplink;
}  // namespace verbena::offload

namespace verbena::chip {

class HostQueues;
class IpoibUplink;
class IwarpEngine;
class Pacer;
class QueuePairMux;
class TransportEngine;

// How a NIC's TCP side is connected.
struct OffloadStraps {
  offload::Uplink* ethernet = nullptr;  // in place of IPoIB
  // Optional: makes what stands between the card and its uplink.
  std::function<std::unique_ptr<offload::Uplink>(offload::Uplink&)> impair;
  std::uint64_t seed = 0;
};

// The NIC: its ports, flows and queue pairs, and its TCP side.
class NicChip final : public Chip {
 public:
  NicChip(const sc_core::sc_module_name& name, sim::Context& context, const Straps& straps,
          blocks::BlockFactory& factory, const HostBus& bus, OffloadStraps offload = {});
  ~NicChip() override;

  void reset() override;

  // The host's side.
  void add_send_queue(const SendQueueSetup& setup, WorkSource& source);
  void set_sink(PayloadSink& sink) { receiver_.set_sink(sink); }
  void attach_multicast(Lid group) { receiver_.attach(group); }
  QueuePairs& queue_pairs();
  HostQueues& host_queues();
  offload::Card& card();
  // Null until card() has been called.
  const offload::Card* card_in_use() const { return card_.get(); }
  IpoibUplink& ipoib();

  // It costs time, so it is off until this is called.
  void count_reordering() { reordering_ = std::make_unique<ReorderCounter>(); }
  // Null if it is off.
  const ReorderCounter* reordering() const { return reordering_.get(); }

 private:
  bool read_registers(std::uint32_t address, wire::Bytes data) const override;
  bool write_registers(std::uint32_t address, wire::ConstBytes data) override;
  void packet_arriving(sim::Packet& packet, Picoseconds head) override;
  void packet_leaving(link::Port& port, sim::Packet& packet, Picoseconds start,
                      Picoseconds end) override;
  void packet_refused(link::Port& port, sim::Packet& packet, link::DropReason reason) override;
  void link_changed(link::Port& port) override;
  void port_activated(link::Port& port) override;
  void send_letter(const Letter& letter) override;
  bool has_offload_work() const override;
  bool has_pacing_work() const override;

  void prefetch_leaving(sim::PrefetchStep step, const sim::Packet& packet) const override;
  void prefetch_for_arrival(sim::PrefetchStep step, const sim::Packet* packet) const;
  void packet_arrived(sim::Packet* packet);
  void flow_packet_arrived(sim::Packet& packet, link::Port& port);
  void payload_taken(sim::Packet* packet);
  void deliver(sim::Packet& packet, Picoseconds time);
  TransportEngine& transport();
  IwarpEngine& iwarp();
  Pacer& pacer();

  std::unique_ptr<ReorderCounter> reordering_;
  std::unique_ptr<TransportEngine> transport_;  // made on first use
  std::unique_ptr<Pacer> pacer_;                // likewise
  ReceiveEngine receiver_;
  SendEngine sender_;
  std::unique_ptr<HostQueues> host_queues_;  // made on first use
  Picoseconds bus_latency_;
  OffloadStraps offload_;
  std::unique_ptr<IpoibUplink> ipoib_;  // these too are made on first use
  std::unique_ptr<offload::Uplink> impaired_;
  std::unique_ptr<offload::Card> card_;
  std::unique_ptr<IwarpEngine> iwarp_;
  std::unique_ptr<QueuePairMux> queue_pairs_;
};

}  // namespace verbena::chip
