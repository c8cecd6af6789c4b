#pragma once

#include <functional>
#include <optional>
#include <set>

#include "verbena/host/driver/uverbs/verbs_device.hpp"

namespace verbena::driver {

// The driver's side of the queues that simulated workloads use. They have no rings and no memory,
// but like a program's they come into being through firmware's command queue.
class WorkloadQueues final : private VerbsDevice::Listener {
 public:
  explicit WorkloadQueues(VerbsDevice& verbs);

  // Has firmware enable the light contexts, now and after each reset of the NIC. `longest_retry` is
  // how long any of their requesters in the subnet may go on retrying one packet.
  void enable_light_contexts(Picoseconds longest_retry);
  // Lets them receive a multicast group's packets, likewise.
  void join(Lid group);
  // True if firmware does not know these commands.
  bool was_refused() const { return refused_; }

  // A number for an iWARP queue pair. Throws std::length_error if the NIC has no more.
  ContextNumber take_qp_number();
  // Calls then(errno) once, later.
  void create_iwarp_qp(ContextNumber number, std::function<void(int)> then);
  // Also frees the number.
  void destroy_qp(ContextNumber number);

 private:
  void event(std::optional<AsyncEvent> /*async*/) override {}
  template <class Command>
  void submit(const Command& command);

  VerbsDevice& verbs_;
  std::optional<command::EnableLightContexts> enabled_;
  std::set<Lid> groups_;
  bool refused_ = false;
};

}  // namespace verbena::driver
