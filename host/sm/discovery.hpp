#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/smp_queue.hpp"
#include "verbena/host/sm/subnet.hpp"
#include "verbena/host/sm/warning_log.hpp"

namespace verbena::sm {

// Fills an empty Subnet by exploring outwards from the manager's port. It finishes each distance
// before it starts the next, so directed routes are shortest whatever order responses come in.
class Discovery {
 public:
  struct Task {
    bool clear_state_changes = false;  // the one thing that discovery may write
    std::function<void(Guid)> on_own_port;
    std::function<void()> done;
  };

  Discovery(SmpQueue& queue, Agents& agents, Subnet& subnet, WarningLog& warnings)
      : queue_(queue), agents_(agents), subnet_(subnet), warnings_(warnings) {}

  // The subnet stays empty if the manager's own node does not answer.
  void start(Task task);

 private:
  void read_arrivals();
  void read(PortRef arrival);
  void clear_and_read_switch(PortRef agent);
  void read_switch_ports(NodeIndex node);
  void read_port(PortRef port);
  void probe_exits();
  void probe(PortRef exit);
  void meet(std::optional<PortRef> exit, const AttributeData& node_info);
  void finish();
  void drop_if_unmanageable(PortRef port);

  SmpQueue& queue_;
  Agents& agents_;
  Subnet& subnet_;
  WarningLog& warnings_;
  Task task_;
  std::unordered_map<Guid, NodeIndex> known_;
  std::vector<PortRef> arrivals_;  // the end ports found at the latest distance
  std::vector<PortRef> exits_;     // the ports that lead on from them
  std::vector<PortRef> too_far_;   // exits that no directed route is long enough to take
};

}  // namespace verbena::sm
