#pragma once

#include "verbena/rtl_models/chip/chip.hpp"
#include "verbena/rtl_models/nic/queue_pairs.hpp"
#include "verbena/rtl_models/nic/receive_engine.hpp"
#include "verbena/rtl_models/nic/send_engine.hpp"

namespace verbena::chip {

class HostQueues;
class TransportEngine;

// The NIC's InfiniBand side: its ports, flows and queue pairs.
class NicChip final : public Chip {
 public:
  NicChip(const sc_core::sc_module_name& name, sim::Context& context, const Straps& straps,
          blocks::BlockFactory& factory, const HostBus& bus);
  ~NicChip() override;

  void reset() override;

  // The host's side.
  void add_send_queue(const SendQueueSetup& setup, WorkSource& source);
  void set_sink(PayloadSink& sink) { receiver_.set_sink(sink); }
  void attach_multicast(Lid group) { receiver_.attach(group); }
  QueuePairs& queue_pairs();
  HostQueues& host_queues();

 private:
  bool read_registers(std::uint32_t address, wire::Bytes data) const override;
  bool write_registers(std::uint32_t address, wire::ConstBytes data) override;
  void packet_arriving(sim::Packet& packet, Picoseconds head) override;
  void packet_leaving(link::Port& port, sim::Packet& packet, Picoseconds start,
                      Picoseconds end) override;
  void packet_refused(link::Port& port, sim::Packet& packet) override;
  void port_activated(link::Port& port) override;
  void send_letter(const Letter& letter) override;

  void packet_arrived(sim::Packet* packet);
  void flow_packet_arrived(sim::Packet& packet, link::Port& port);
  void payload_taken(sim::Packet* packet);
  void deliver(sim::Packet& packet, Picoseconds time);
  TransportEngine& transport();

  SendEngine sender_;
  ReceiveEngine receiver_;
  std::unique_ptr<TransportEngine> transport_;  // made on first use
  std::unique_ptr<HostQueues> host_queues_;     // likewise
  Picoseconds bus_latency_;
};

}  // namespace verbena::chip
