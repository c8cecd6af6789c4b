#pragma once

#include "verbena/rtl_models/transport/reorder_window.hpp"
#include "verbena/rtl_models/transport/responder.hpp"

namespace verbena::chip {

// The part of an RC responder that takes requests ahead of their turn, and reports the missing
// ones. It is made when the first such request comes.
//
// The middle packets of the write in progress go to memory at once. All others are held and
// executed in PSN order, so a program sees what it would on a fabric that keeps the order.
class Responder::EarlyRequests final : public ReorderWindow::Owner {
 public:
  explicit EarlyRequests(Responder& responder)
      : responder_(responder), window_(responder.qp_, *this) {}

  void clear();
  bool empty() const { return window_.end() <= responder_.sequence_.expected; }
  // False if the request is dropped.
  bool take(const sim::Packet& request);
  // The responder has executed `request`, whose PSN was `psn`. Executes all that waited for it.
  void catch_up(const sim::Packet& request, Psn psn);
  // The responder has sent all its responses.
  void responses_left();

 private:
  void check_gaps() override;
  bool place(const sim::Packet& request, Psn psn);
  void pass_placed(Psn end);

  Responder& responder_;
  ReorderWindow window_;
  bool owes_ack_ = false;    // to a packet that has been placed
  bool owes_check_ = false;  // of the gaps, once the responses have left
};

}  // namespace verbena::chip
