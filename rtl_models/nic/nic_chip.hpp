#pragma once

#include "verbena/rtl_models/chip/chip.hpp"
#include "verbena/rtl_models/nic/receive_engine.hpp"
#include "verbena/rtl_models/nic/send_engine.hpp"

namespace verbena::chip {

// The NIC's InfiniBand side: its ports, UC and UD.
class NicChip final : public Chip {
 public:
  NicChip(const sc_core::sc_module_name& name, sim::Context& context, const Straps& straps,
          blocks::BlockFactory& factory, const HostBus& bus);

  void reset() override;

  // The host's side.
  void add_send_queue(const SendQueueSetup& setup, WorkSource& source);
  void set_sink(PayloadSink& sink) { receiver_.set_sink(sink); }
  void attach_multicast(Lid group) { receiver_.attach(group); }

 private:
  void packet_arriving(sim::Packet& packet, Picoseconds head) override;
  void packet_leaving(link::Port& port, sim::Packet& packet, Picoseconds start,
                      Picoseconds end) override;
  void packet_refused(link::Port& port, sim::Packet& packet) override;
  void port_activated(link::Port& port) override { sender_.port_activated(port); }
  void send_letter(const Letter& letter) override;

  void packet_arrived(sim::Packet* packet);
  void payload_taken(sim::Packet* packet);
  void deliver(sim::Packet& packet, Picoseconds time);

  SendEngine sender_;
  ReceiveEngine receiver_;
};

}  // namespace verbena::chip
