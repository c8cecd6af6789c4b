#pragma once

#include "verbena/rtl_models/link/port.hpp"
#include "verbena/rtl_models/sim/prefetch.hpp"

namespace verbena::link {

// What a port's events will touch. See sim/prefetch.hpp.
struct Prefetcher {
  // The first two steps of a packet's arrival. The later ones depend on the chip.
  static void arrival(const Ingress& ingress, sim::PrefetchStep step, const sim::Packet* packet) {
    if (step == 0) {
      sim::prefetch(&ingress);
      sim::prefetch(reinterpret_cast<const char*>(&ingress) -
                    sim::kCacheLineBytes);  // its port's owner
      sim::prefetch(packet);
    } else {
      sim::prefetch(ingress.port_.registers_.link_control, ingress.port_.registers_.rcv_packets);
    }
  }
  static const Port& port_of(const Ingress& ingress) { return ingress.port_; }

  static bool limit_arrived(const Ingress& ingress, sim::PrefetchStep step,
                            wire::FlowControl /*update*/) {
    if (step == 0) {
      sim::prefetch(&ingress);
    } else if (step == 1) {
      port(ingress.port_);
    } else {
      return next_packet(ingress.port_.egress_, step - 2);
    }
    return true;
  }

  // The input's room is freed, which sends flow control to its peer.
  static bool packet_sent(const Egress& egress, sim::PrefetchStep step) {
    if (step == 0) {
      sim::prefetch(egress.wire_free_at_, egress.leaving_);
      return true;
    }
    const Port* const input = egress.leaving_.port;
    const bool owes_credits = egress.updates_due_ != 0;
    if (step == 1) {
      if (egress.queued_ != 0 || owes_credits) {
        port(egress.port_);
      }
      if (input != nullptr) {
        flow_control(*input);
      }
    } else if (step == 2) {
      if (owes_credits) {
        peer_of(egress.port_);
      }
      if (input != nullptr && !input->egress_.sending_) {
        peer_of(*input);
      }
      if (egress.queued_ != 0) {
        sim::prefetch_start<128>(&egress.port_.owner_);
      }
    }
    return next_packet(egress, step - 1) || step == 1;
  }

  // All of a port that a packet passes through.
  static void port(const Port& port) {
    sim::prefetch(port.phy_.direct_peer_, port.egress_.arbiter_);
  }

  // What a flow-control packet touches at either end of its cable.
  static void flow_control(const Port& port) {
    sim::prefetch(port.phy_.direct_peer_, port.registers_.link_control);
    sim::prefetch(&port.egress_.queued_);
  }
  // A port of another partition must stay in the cache of that partition's core.
  static void peer_of(const Port& near) {
    if (const Port* far = near.phy_.direct_peer_; far != nullptr && !near.phy_.peer_partition_) {
      flow_control(*far);
    }
  }

  static void partitions(const Port& port) { sim::prefetch(&port.partitions_); }

  // What queueing a packet from `input` touches behind the port, if others are waiting there.
  static void queue(const Port& port, unsigned input) {
    if (const OutputLane& lane = port.egress_.first_lane_; input < lane.inputs_ && !lane.empty()) {
      sim::prefetch(&lane.tails_[input]);
      sim::prefetch(lane.last_);
    }
  }

 private:
  static bool next_packet(const Egress& egress, sim::PrefetchStep step) {
    const OutputLane& lane = egress.first_lane_;
    if (egress.queued_ == 0 || lane.empty()) {
      return false;
    }
    if (step == 0) {
      sim::prefetch(lane.first_);
      sim::prefetch(lane.last_);
    } else if (step == 1) {
      sim::prefetch(lane.first_->next);
      if (lane.first_->input < lane.inputs_) {
        sim::prefetch(&lane.tails_[lane.first_->input]);
      }
    }
    return step == 0;
  }
};

}  // namespace verbena::link
