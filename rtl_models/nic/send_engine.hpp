#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "verbena/rtl_models/link/port.hpp"
#include "verbena/rtl_models/nic/host_interface.hpp"

namespace verbena::chip {

class Pacer;

// Cuts each send queue's messages into packets. A queue keeps one packet waiting at its port, so
// queues share a VL round robin and none blocks another.
class SendEngine {
 public:
  SendEngine(sim::Context& context, const HostBus& bus) : context_(context), bus_(bus) {}

  void add_queue(link::Port& port, const SendQueueSetup& setup, WorkSource& source);

  // For the transport engine, which shares the ports and the bus. The first of `count` inputs.
  std::uint16_t reserve_inputs(unsigned count);
  // When a packet with this payload may start.
  Picoseconds book_bus(std::uint32_t bytes);

  // True if congestion control keeps this packet from its port, and will give it to `release`.
  template <class Release>
  bool hold(const link::Port& port, sim::Packet& packet, Release release) {
    return pacer_ != nullptr && ask_pacer(port, packet, release);
  }
  void set_pacer(Pacer& pacer) { pacer_ = &pacer; }

  // A packet that it made is out of the way at `end`.
  void packet_gone(const sim::Packet& packet, Picoseconds end);
  void packet_refused(const sim::Packet& packet);
  void port_activated(const link::Port& port);

 private:
  struct Queue {
    link::Port& port;
    WorkSource& source;
    SendQueueSetup setup;
    std::uint16_t input;  // from 1, as the mailbox is 0
    bool paused = false;  // until its port is active
    Lid destination{};
    std::uint32_t message_bytes = 0;
    std::uint32_t bytes_left = 0;
    std::uint32_t psn = 0;
  };

  void restart(Queue* queue);
  void advance(Queue& queue, Picoseconds previous_end);
  void fetch(Queue* queue);
  void stage(Queue* queue);
  bool ask_pacer(const link::Port& port, sim::Packet& packet,
                 const std::function<void(sim::Packet&)>& release);

  sim::Context& context_;
  HostBus bus_;
  Pacer* pacer_ = nullptr;
  Picoseconds bus_free_at_;
  std::vector<std::unique_ptr<Queue>> queues_;  // by input; null for those reserved
};

}  // namespace verbena::chip
