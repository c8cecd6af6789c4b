#pragma once

#include "verbena/rtl_models/link/port.hpp"
#include "verbena/rtl_models/transport/loss_detector.hpp"

namespace verbena::chip {

class QueuePair;

// All that a queue pair has of its NIC: the ports, and the way out to them.
class Scheduler {
 public:
  sim::Context& context() const { return context_; }
  link::Port& port(PortNumber number) const { return ports_[raw(number)]; }
  // Whether its RC QPs take packets out of order, and recover from loss selectively.
  bool places_out_of_order() const { return places_out_of_order_; }
  LossDetector& loss_detector() { return loss_detector_; }

  // The QP may have a packet to send. It is asked for that when its turn comes.
  virtual void wake(QueuePair& qp) = 0;
  // Sends an acknowledgement at once, past the QPs that wait for their turn. With `waiter`, it
  // calls that QP's acknowledgement_left() when the packet no longer waits in the NIC.
  virtual void send_acknowledgement(link::Port& port, sim::Packet& packet, QueuePair* waiter) = 0;

 protected:
  // `ports` are the chip's, by number.
  Scheduler(sim::Context& context, link::Port* ports, bool places_out_of_order,
            bool fabric_reorders)
      : context_(context),
        ports_(ports),
        places_out_of_order_(places_out_of_order),
        loss_detector_(fabric_reorders) {}
  ~Scheduler() = default;

 private:
  sim::Context& context_;
  link::Port* ports_;
  bool places_out_of_order_;
  LossDetector loss_detector_;
};

}  // namespace verbena::chip
