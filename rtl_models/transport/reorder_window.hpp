#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "verbena/rtl_models/sim/packet.hpp"
#include "verbena/rtl_models/transport/sequence.hpp"

namespace verbena::chip {

class QueuePair;

// What has arrived ahead of its turn: requests at a responder, or responses at a requester. Each
// PSN below end() is missing, is held here until its turn, or needs nothing more.
class ReorderWindow {
 public:
  // How far a request may be ahead, and how many responses may be held.
  static constexpr std::uint32_t kPackets = 1 << 16;

  // Told when a gap may be overdue.
  class Owner {
   public:
    virtual void check_gaps() = 0;

   protected:
    ~Owner() = default;
  };

  ReorderWindow(QueuePair& qp, Owner& owner) : qp_(qp), owner_(owner) {}

  void clear();
  Psn end() const { return end_; }
  bool is_full() const { return held_.size() >= kPackets; }

  // Both move end() up, over PSNs that have yet to arrive or over ones that need nothing.
  void add_gap(PsnRange missing);
  void extend(Psn end) { end_ = std::max(end_, end); }
  // Notes the arrival of a packet with these PSNs. False if the first of them was not missing.
  bool fill(PsnRange range, const sim::Packet& packet);

  void hold(Psn psn, const sim::Packet& packet);
  std::optional<sim::Packet> release(Psn psn);
  // Forgets all before `psn`, and returns the first PSN from there that is missing, held or end().
  Psn move_to(Psn psn);

  // The gaps that now count as lost, lowest first. Each is returned again, at doubling intervals,
  // for as long as it stays open or until the ACK timeout is left to deal with it.
  std::vector<PsnRange> take_overdue(std::size_t limit);

 private:
  struct Gap {
    PsnRange range;
    Picoseconds since;     // it opened, or was last reported
    unsigned reports = 0;  // of its loss
  };

  Picoseconds due_at(const Gap& gap) const;
  void watch(const Gap& gap);
  void timer_expired();

  QueuePair& qp_;
  Owner& owner_;
  Psn end_ = 0;
  Picoseconds timer_at_ = kNever;
  std::vector<Gap> gaps_;  // in order
  std::map<Psn, sim::Packet> held_;
};

}  // namespace verbena::chip
