#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "verbena/firmware/wire/mad.hpp"
#include "verbena/host/sm/mad_port.hpp"
#include "verbena/host/sm/options.hpp"

namespace verbena::sm {

// Ports, by GUID, that share a multicast LID.
struct MulticastGroup {
  std::vector<Guid> receivers;
  std::vector<Guid> senders;
};

struct SweepReport {
  std::string routing;  // "min-hop", "up-down", "fat-tree", "dragonfly" or "file"
  std::uint64_t mads = 0;
  std::vector<std::string> warnings;
  // Why the subnet cannot come up as asked, such as fat-tree routing on a ring.
  std::optional<std::string> failure;
  // The port of the manager for which this one stands by, having configured nothing.
  std::optional<std::string> master;
  // Every node answered and took its settings, and every link that is up is Active.
  bool complete = false;
  unsigned switches = 0;
  unsigned end_nodes = 0;
  unsigned active_links = 0;
};

// Brings a subnet up and keeps it up through MADs alone, and answers its administration queries.
// It never blocks: its owner hands it what arrives.
class SubnetManager {
 public:
  static constexpr Picoseconds kLightSweepInterval = milliseconds(10'000);
  static constexpr Picoseconds kMasterPollInterval = milliseconds(1'000);

  SubnetManager(MadPort& port, Options options);
  ~SubnetManager();

  // A group that lasts, whoever joins or leaves. The next sweep builds its tree. Returns its LID,
  // or throws std::length_error if the switches have room for no more.
  Lid add_group(MulticastGroup group);

  // Discovers the subnet, configures it and makes its links active. During a sweep, it asks for
  // another to follow. Traps ask for sweeps too.
  void sweep();
  // Between sweeps, makes light sweeps or polls the master. Until this is called an idle manager
  // asks for no wake-ups, so a simulation can run out of events.
  void keep_watch();
  // Tells it the state of its own port, as often as the host learns that. When the port's link has
  // come up again it sweeps, as no trap may come: a switch that was reset has no manager's LID, and
  // an adapter that was reset has no LID to take one at.
  void own_port_is(PortState state);
  // Light sweeps do not count.
  bool sweeping() const;
  // Of the last sweep that ended.
  const SweepReport& report() const;
  // Called as each sweep ends.
  void on_sweep(std::function<void(const SweepReport&)> observer);

  // Takes any MAD that arrives, but not a request of the manager's own that has timed out.
  void receive(wire::ConstBytes mad, const wire::MadAddress& from);
  void wake();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace verbena::sm
