#pragma once

#include <bitset>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "verbena/cosim/analysis/wait_snapshot.hpp"
#include "verbena/cosim/workload/flows.hpp"

namespace verbena::platform {

// Samples the output queues a few hundred times in a run, and sums up which ports blocked which
// flows. Each sample, or look, stands for the time since the one before.
class CongestionWatch {
 public:
  using FlowIndex = std::size_t;

  // The root of a congestion tree: a port that blocked others or marked packets although it had
  // credits itself, or a slow host beyond that port.
  struct Root {
    Picoseconds pressing;       // the time in which it held others up
    double port_time_ns = 0;    // the same, summed over those others
    std::size_t most_held = 0;  // lanes, at one time
    std::bitset<256> inputs;
    std::map<FlowIndex, std::uint64_t> queued_bytes;  // summed over the looks
    std::vector<bool> destinations;                   // by LID

    bool leads_to(Lid lid) const {
      return raw(lid) < destinations.size() && destinations[raw(lid)];
    }
    std::optional<FlowIndex> chief_flow() const;
  };

  struct Wait {
    Picoseconds time;
    unsigned looks = 0;
    unsigned last_look = 0;
  };

  // A sender's packets that waited on the way to a root, and were not going there.
  struct SenderWaits {
    Wait blocked;  // in a lane without credits
    Wait queued;   // in a lane with credits, which feeds a root that marks
  };

  // What one root did to one flow.
  struct Harm {
    Picoseconds blocked;  // both summed over senders
    Picoseconds queued;
    PortRef where;  // the nearest to the root
    unsigned hops_to_root = ~0U;
  };

  struct FlowWaits {
    std::unordered_map<Lid, SenderWaits> senders;
    std::map<PortRef, Harm> by_root;
  };

  // Starts sampling. `until` may lie beyond kNever.
  CongestionWatch(Platform& platform, const Flows& flows, Picoseconds from, Picoseconds until);

  Picoseconds next_due() const { return due_; }
  // Takes a sample. Call it at next_due().
  void look();

  unsigned looks() const { return looks_; }
  Picoseconds time_watched() const { return last_look_ - from_; }
  const std::map<PortRef, Root>& roots() const { return roots_; }
  // Those that ever waited.
  const std::map<FlowIndex, FlowWaits>& flows() const { return waits_; }

 private:
  using Lane = WaitSnapshot::Lane;

  void schedule();
  std::optional<FlowIndex> flow_of(const sim::Packet& packet) const;
  void note_roots(std::span<const Lane> lanes);
  void note_traffic(const Lane& lane);
  void note_victims(const Lane& lane, PortRef root_port);

  Platform& platform_;
  const Flows& flows_;
  WaitSnapshot snapshot_;
  Picoseconds from_;
  Picoseconds until_;
  Picoseconds last_look_;
  Picoseconds due_;
  unsigned looks_ = 0;
  std::map<PortRef, Root> roots_;
  std::map<PortRef, PortRef> marking_root_fed_;  // by the port that feeds it
  std::map<FlowIndex, FlowWaits> waits_;
  // TCP and iWARP packets carry no flow tag, so their source and destination LIDs identify the
  // flow.
  std::unordered_multimap<Lid, FlowIndex> offloaded_flows_;    // by sender
  std::map<FlowIndex, std::vector<Lid>> offloaded_receivers_;  // sorted
};

}  // namespace verbena::platform
