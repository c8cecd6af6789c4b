#pragma once

#include <deque>
#include <functional>
#include <span>

#include "verbena/rtl_models/rtl/apb_master.hpp"
#include "verbena/rtl_models/switch/transactor/held_packets.hpp"

namespace verbena::datapath {

// The MACs around a data path in RTL, and its clock. Frames become flits at their link's rate, and
// flits become frames.
//
// The next node needs a whole frame when its first byte leaves. So a frame is sent with its first
// flit, and each later flit is checked against it, for its bytes and for coming in time.
class Transactor {
 public:
  // The chip around it. Each call that gets a packet must end its life, or pass it on.
  class Owner {
   public:
    virtual void packet_stored(link::Port& input, const sim::Packet& packet) = 0;
    virtual void packet_copied(const sim::Packet& copy) = 0;
    virtual void packet_sent(link::Port& output, sim::Packet& packet, Picoseconds start,
                             Picoseconds end) = 0;
    virtual void packet_for_port0(sim::Packet& packet, Picoseconds time) = 0;
    virtual void packet_discarded(link::Port& port, sim::Packet& packet, Reason reason) = 0;
    // It was in a link or in the chip when that lost its signal or its power.
    virtual void packet_lost(sim::Packet& packet) = 0;

   protected:
    ~Owner() = default;
  };

  Transactor(sim::Context& context, rtl::Core& core, Owner& owner, std::span<link::Port> ports,
             const link::InputStraps& straps);

  // A packet or a flow-control packet, whose first byte will arrive at `head`.
  void expect(const sim::LinkFrame& frame, Picoseconds head);
  // From the chip itself: out of `output` or, if that is port 0, by its DLID.
  void inject(sim::Packet& packet, PortNumber output);
  void link_changed(link::Port& port);
  void power_cycle();

  // An access takes its cycles at once, so the RTL may then be ahead of the calendar.
  rtl::ApbMaster& registers() { return registers_; }

 private:
  // A frame that an input has yet to give to the RTL in full.
  struct Arrival {
    sim::Packet* packet = nullptr;  // null for flow control, and once it has started
    PacketBytes bytes;
    Picoseconds head;  // when its first byte has passed the PHY
    wire::FlowControl update;
    PortNumber route{};
    Tag tag{};
    std::size_t bytes_given = 0;
  };

  struct Departure {
    PacketBytes bytes;  // null between packets
    sim::Packet* for_port0 = nullptr;
    Picoseconds start;
    std::size_t bytes_taken = 0;
    bool is_on_wire = false;
  };

  class Mac final : public link::ExternalEgress {
   public:
    Mac(Transactor& transactor, link::Port& its_port) : port(its_port), transactor_(transactor) {}

    void packet_head_arrived(sim::Packet* packet);
    void flow_control_arrived(wire::FlowControl update);
    unsigned number() const { return raw(port.number()); }

    link::Port& port;
    std::deque<Arrival> arrivals;
    Departure departure;
    Picoseconds wire_free_at;
    Picoseconds time_blocked;

   private:
    std::span<const link::OutputLane> lanes() override;
    Picoseconds time_stalled() const override { return time_blocked; }
    void repeat_flow_control() override;

    Transactor& transactor_;
  };

  void queue(Mac& mac, Arrival arrival);
  void queue_from_port0();
  void start_clock();
  void clock_edge();
  void run_cycle(const std::function<void()>& sample);
  void give_flit(Mac& mac);
  void read_reports();
  HeldPackets::Held* find_reported(Tag tag, const char* pin, unsigned port);
  sim::Packet* take_copy(Tag tag, const char* pin, unsigned output);
  void take_flit(Mac& mac);
  void send_flow_control(Mac& mac, const Flit& flit);
  void start_packet(Mac& mac, const Flit& flit);
  void check_flit(Mac& mac, const Flit& flit);
  void forget(Tag tag, const sim::Packet& packet);
  void breach(const std::string& what);

  sim::Context& context_;
  rtl::Core& core_;
  Owner& owner_;
  link::InputStraps straps_;
  Pins pins_{core_};
  rtl::ApbMaster registers_;
  HeldPackets held_;
  std::deque<Mac> macs_;
  // Port 0 has no flow control, so its data packets wait here for room in its buffer.
  std::deque<Arrival> waiting_at_port0_;
  std::uint32_t blocks_at_port0_ = 0;
  Picoseconds time_;  // of the RTL's next cycle
  PortMask receiving_ = 0;
  PortMask repeat_flow_ = 0;
  bool is_clock_running_ = false;
  bool has_breached_ = false;
};

}  // namespace verbena::datapath
