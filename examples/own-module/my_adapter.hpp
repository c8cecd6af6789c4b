#pragma once

#include <deque>
#include <map>
#include <systemc>

#include "my_agent.hpp"
#include "verbena/rtl_models/sim/link_socket.hpp"

// A clocked adapter with a link layer of its own. It streams numbered packets to one LID, and
// drains those that it gets at a set rate.
class MyAdapter : public sc_core::sc_module, private verbena::sim::LinkReceiver {
 public:
  SC_HAS_PROCESS(MyAdapter);

  static constexpr verbena::Picoseconds kPeriod = verbena::nanoseconds(8);
  static constexpr std::uint32_t kPayloadBytes = 2048;

  struct Counters {
    std::uint64_t received = 0;  // packets
    std::uint64_t lost = 0;
    std::uint64_t wrong = 0;     // with wrong bytes
    std::uint64_t overruns = 0;  // sent without credits
  };

  sc_core::sc_in<bool> clock{"clock"};
  verbena::sim::LinkSocket link{"link"};

  MyAdapter(const sc_core::sc_module_name& name, verbena::sim::PacketPool& packets,
            verbena::Guid guid, verbena::BitRate drain_rate);

  verbena::Lid lid() const { return agent_.lid(); }
  void stream_to(verbena::Lid lid) { destination_ = lid; }
  const Counters& counters() const { return counters_; }

 private:
  tlm::tlm_sync_enum nb_transport_bw(verbena::sim::LinkFrame& frame, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void tick();
  void receive(const verbena::sim::LinkFrame& frame);
  void answer_smp(verbena::sim::Packet& packet);
  void store(verbena::sim::Packet& packet);
  void check(const verbena::sim::Packet& packet);
  void drain();
  void transmit();
  verbena::sim::Packet& next_packet();
  void put_on_wire(verbena::sim::LinkFrame frame, std::uint32_t bytes);

  verbena::sim::PacketPool& packets_;
  MyAgent agent_;
  verbena::BitRate drain_rate_;
  verbena::Lid destination_ = verbena::kNoLid;
  Counters counters_;
  std::uint32_t next_psn_ = 0;
  std::uint32_t expected_psn_ = 0;

  std::multimap<verbena::Picoseconds, verbena::sim::LinkFrame> arriving_;  // by their last byte
  std::deque<std::uint32_t> buffer_;                                       // each packet's blocks
  verbena::Picoseconds wire_free_at_;
  verbena::Picoseconds drain_free_at_;

  // Flow control on VL0, in blocks. The wire carries the low 12 bits.
  std::uint32_t blocks_sent_ = 0;
  std::uint32_t send_limit_ = 0;
  std::uint32_t blocks_received_ = 0;
  std::uint32_t blocks_held_ = 0;
  bool update_due_ = false;
};
