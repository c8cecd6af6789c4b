#pragma once

#include <cstdint>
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
  std::string routing;  // "min-hop", "up-down", "fat-tree" or "file"
  std::uint64_t mads = 0;
  std::vector<std::string> warnings;
  // Why the subnet cannot come up as asked, such as fat-tree routing on a ring.
  std::optional<std::string> failure;
};

// Brings a subnet up through MADs alone. It never blocks: its owner hands it what arrives.
class SubnetManager {
 public:
  SubnetManager(MadPort& port, Options options);
  ~SubnetManager();

  // The next sweep builds the group's tree. Returns its LID, or throws std::length_error if
  // none is left.
  Lid add_group(MulticastGroup group);

  // Discovers the subnet, configures it and makes its links active. During a sweep, it asks for
  // another to follow.
  void sweep();
  bool sweeping() const;
  // Of the last sweep that ended.
  const SweepReport& report() const;

  void receive(wire::ConstBytes mad, const wire::MadAddress& from);
  void wake();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace verbena::sm
