#pragma once

#include "verbena/rtl_models/link/port.hpp"
#include "verbena/rtl_models/sim/prefetch.hpp"

namespace verbena::link {

// What a port's events will touch. See sim/prefetch.hpp.
struct Prefetcher {
  static void packet_arrived(const Ingress& ingress, sim::PrefetchStep step,
                             const sim::Packet* packet) {
    if (step == 0) {
      sim::prefetch(&ingress);
      sim::prefetch(packet);
    } else if (step == 1) {
      sim::prefetch(ingress.port_.policy_, ingress.port_.registers_);
    } else if (step == 2) {
      sim::prefetch_start<128>(&ingress.port_.owner_);
    }
  }

  static void limit_arrived(const Ingress& ingress, sim::PrefetchStep step,
                            wire::FlowControl /*update*/) {
    if (step == 0) {
      sim::prefetch(&ingress);
    } else if (step == 1) {
      port(ingress.port_);
    } else {
      next_packet(ingress.port_.egress_, step - 2);
    }
  }

  // The input's room is freed, which sends flow control to its peer.
  static void packet_sent(const Egress& egress, sim::PrefetchStep step) {
    const Port* const input = step == 0 ? nullptr : egress.leaving_.port;
    if (step == 0) {
      return sim::prefetch(egress.wire_free_at_, egress.first_lane_);
    }
    if (step == 1 && egress.queued_ != 0) {
      port(egress.port_);
    }
    if (input != nullptr && step == 1) {
      port(*input);
    } else if (input != nullptr && step == 2) {
      peer_of(*input);
    }
    next_packet(egress, step - 1);
  }

  // All of a port that a packet passes through.
  static void port(const Port& port) {
    sim::prefetch(port.phy_.direct_peer_, port.egress_.arbiter_);
  }

  // What a flow-control packet from this port touches at the far end.
  static void peer_of(const Port& near) {
    if (const Port* far = near.phy_.direct_peer_) {
      sim::prefetch(far->phy_.byte_time_, far->egress_.queued_);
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
  static void next_packet(const Egress& egress, sim::PrefetchStep step) {
    const OutputLane& lane = egress.first_lane_;
    if (egress.queued_ == 0 || lane.empty()) {
      return;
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
  }
};

}  // namespace verbena::link
