#pragma once

#include "verbena/rtl_models/link/prefetcher.hpp"
#include "verbena/rtl_models/nic/infiniband/light_connection.hpp"
#include "verbena/rtl_models/nic/infiniband/light_target.hpp"
#include "verbena/rtl_models/nic/infiniband/transport_engine.hpp"
#include "verbena/rtl_models/nic/nic_chip.hpp"

namespace verbena::chip {

// What a NIC's events will touch. See sim/prefetch.hpp. It guesses that a packet is for the light
// context that was used last.
struct NicPrefetcher {
  static bool arrival(const link::Ingress& ingress, sim::PrefetchStep step,
                      const sim::Packet* packet) {
    if (step == 0) {
      link::Prefetcher::arrival(ingress, step, packet);
      sim::prefetch(&packet->payload);
      return true;
    }
    const link::Port& port = link::Prefetcher::port_of(ingress);
    const auto& nic = static_cast<const NicChip&>(
        port.owner());  // NOLINT(cppcoreguidelines-pro-type-static-cast-downcast)
    if (step == 1) {
      link::Prefetcher::port(port);
      link::Prefetcher::partitions(port);
      sim::prefetch(port.owner(), nic.module_);
      sim::prefetch(nic.bus_, nic.bus_);
      sim::prefetch(nic.resources_, nic.rate_limiter_);
      return true;
    }
    const TransportEngine* const transport = nic.transport_.get();
    if (transport == nullptr) {
      return false;
    }
    if (step == 2) {
      link::Prefetcher::peer_of(port);
      sim::prefetch(transport);
      sim::prefetch(transport->packets_on_bus_, transport->scheduler_.acks_);
    }
    if (wire::is_response(packet->opcode)) {
      response(transport->light_requesters_, step - 1);
    } else {
      request(nic, transport->light_responders_, step - 1);
    }
    return true;
  }

  static bool serve(const SendScheduler& scheduler, sim::PrefetchStep step,
                    const SendScheduler::Lane* lane) {
    if (step == 0) {
      sim::prefetch(&scheduler);
      sim::prefetch(&scheduler.latest_lane_);
      sim::prefetch(lane->port, lane->made);
      return true;
    }
    const QueuePair* const qp = lane->current.qp;
    if (qp == nullptr) {
      return false;
    }
    if (step == 1) {
      sim::prefetch(*qp, *qp);
      sim::prefetch(scheduler.nic_, scheduler.nic_.rate_limiter);
      next_slot(lane->ready);
      link::Prefetcher::port(scheduler.port(lane->port));
      link::Prefetcher::partitions(scheduler.port(lane->port));
    } else if (step == 2) {
      sim::prefetch_start<128>(qp->host_);
      sim::prefetch(scheduler.nic_.inputs.clients_.data() + lane->input);
      sim::prefetch(&scheduler.nic_.tally);
      sim::prefetch(scheduler.nic_.bus, scheduler.nic_.bus);
      if (qp->requester_.issuing_) {
        next_slot(qp->requester_.work_);
      } else if (qp->requester_.cursor_ < qp->requester_.work_.size()) {
        slot(qp->requester_.work_, qp->requester_.cursor_);
      }
    } else if (!qp->options_.moves_bytes && qp->requester_.issuing_) {
      // The message ends, and its workload will post the next one.
      const auto& connection = static_cast<const LightRequesters::Connection&>(
          *qp->host_);  // NOLINT(cppcoreguidelines-pro-type-static-cast-downcast)
      next_slot(connection.queue);
      sim::prefetch_start<128>(connection.channel);
      sim::prefetch(&connection.owner);
      sim::prefetch_start<kWorkloadBytes>(connection.observer);
    }
    return step < 3;
  }

 private:
  // A workload's state lies behind its ChannelObserver.
  static constexpr std::size_t kWorkloadBytes = 384;

  static void response(const LightRequesters& requesters, sim::PrefetchStep step) {
    if (step == 1) {
      return sim::prefetch(requesters.latest_, requesters.idle_);
    }
    const LightRequesters::Connection* const connection = requesters.latest_;
    if (connection != nullptr && step == 2) {
      sim::prefetch(*connection, *connection);
    } else if (connection != nullptr) {
      slot(connection->qp.requester_.work_, 0);
      slot(connection->qp.requester_.work_, 1);
      sim::prefetch_start<128>(connection->observer);
    }
  }

  static void request(const NicChip& nic, const LightResponders& responders,
                      sim::PrefetchStep step) {
    if (step == 1) {
      sim::prefetch(&responders);
      return sim::prefetch(&responders.epoch_end_);
    }
    const LightResponders::Target* const target = responders.latest_;
    if (step == 2) {
      sim::prefetch_start<128>(responders.receiver_);
      sim::prefetch_start<192>(nic.resources_.inputs.clients_.data());
    }
    if (target != nullptr && step == 2) {
      sim::prefetch(target);
      sim::prefetch(target->qp.turn, target->qp.responder_);
    } else if (target != nullptr && target->qp.responder_) {
      sim::prefetch(*target->qp.responder_, *target->qp.responder_);
    }
  }

  template <class Item>
  static void slot(const Ring<Item>& ring, std::size_t index) {
    if (index < ring.size()) {
      sim::prefetch(ring[index], ring[index]);
    }
  }

  template <class Item>
  static void next_slot(const Ring<Item>& ring) {
    sim::prefetch_start<sizeof(Item)>(ring.next_slot());  // NOLINT(bugprone-sizeof-expression)
  }
};

}  // namespace verbena::chip
