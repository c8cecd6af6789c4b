#pragma once

#include <deque>
#include <map>
#include <set>

#include "verbena/cosim/workload/flows.hpp"

namespace verbena::platform {

// Counts lost packets by place and cause, and times how long hosts' ports are not Active.
class FaultMeter {
 public:
  using Losses = std::map<link::DropReason, std::map<PortRef, std::uint64_t>>;

  FaultMeter(Platform& platform, Flows& flows);

  const Losses& losses() const { return losses_; }
  // Indices into Flows::all().
  const std::set<std::size_t>& flows_with_losses() const { return flows_with_losses_; }
  // From the start of the flows until now, for each port that has been down.
  std::map<PortRef, Spells> downtime() const;

 private:
  struct NodeObserver final : chip::FaultObserver {
    NodeObserver(FaultMeter& owner, NodeIndex index, const sim::Calendar& its_calendar)
        : meter(owner), node(index), calendar(its_calendar) {}

    void packet_lost(PortNumber port, link::DropReason reason, const sim::Packet& packet) override;
    void link_went_down(PortNumber port) override;
    void port_became_active(PortNumber port) override;

    FaultMeter& meter;
    NodeIndex node;
    const sim::Calendar& calendar;
  };

  const sim::Calendar& calendar_;
  Flows& flows_;
  std::deque<NodeObserver> observers_;
  Losses losses_;
  std::set<std::size_t> flows_with_losses_;
  std::map<PortRef, Picoseconds> down_since_;
  std::map<PortRef, Spells> downtime_;  // of the spells that are over
};

}  // namespace verbena::platform
