#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "verbena/rtl_models/nic/tcp/uplink/uplink.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::offload {

// A full-duplex port of 10 Gb/s Ethernet. Its frames have no preamble and no FCS, as a TAP
// device's have none, but take the time of both.
class EthernetUplink final : public Uplink {
 public:
  using FrameHandler = std::function<void(wire::ConstBytes frame)>;

  EthernetUplink(sim::Calendar& calendar, unsigned mtu) : calendar_(calendar), mtu_(mtu) {}

  // The cable's side. The far end gets each frame when its last byte has left.
  void set_far_end(FrameHandler far_end) { far_end_ = std::move(far_end); }
  // It is dropped if too many wait for the wire, as at a switch's port.
  void frame_arriving(wire::ConstBytes frame);
  // Sees the frames of both directions.
  void set_watcher(FrameHandler watcher) { watcher_ = std::move(watcher); }

  void configure(const UplinkSetup& setup) override;
  unsigned mtu() const override { return mtu_; }
  bool has_room(Lane lane) const override;
  void send(LinkAddress to, EtherType type, wire::ConstBytes packet) override;

 private:
  using Frame = std::vector<std::uint8_t>;

  struct Direction {
    std::deque<Frame> frames;
    Picoseconds free_at;
  };

  // Returns when its last byte has passed.
  Picoseconds enqueue(Direction& direction, Frame frame);
  Frame dequeue(Direction& direction);
  void frame_left();
  void frame_arrived();

  sim::Calendar& calendar_;
  unsigned mtu_;
  LinkAddress address_{};
  Direction leaving_;
  Direction arriving_;
  FrameHandler far_end_;
  FrameHandler watcher_;
};

}  // namespace verbena::offload
