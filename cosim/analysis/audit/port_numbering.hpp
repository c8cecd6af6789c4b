#pragma once

#include <cstdint>
#include <vector>

#include "verbena/cosim/analysis/audit/tiers.hpp"

namespace verbena::audit {

// A port's place in an array that has one element for every port of the fabric.
using PortId = std::uint32_t;

class PortNumbering {
 public:
  explicit PortNumbering(const Topology& topology) {
    for (std::uint32_t node = 0; node < topology.nodes.size(); ++node) {
      first_.push_back(static_cast<PortId>(ports_.size()));
      for (unsigned port = 0; port <= topology.nodes[node].port_count(); ++port) {
        ports_.push_back({NodeIndex{node}, static_cast<PortNumber>(port)});
      }
    }
  }

  std::size_t size() const { return ports_.size(); }
  PortId id(PortRef port) const { return first_[raw(port.node)] + raw(port.port); }
  PortRef port(PortId id) const { return ports_[id]; }

 private:
  std::vector<PortId> first_;  // by node
  std::vector<PortRef> ports_;
};

}  // namespace verbena::audit
