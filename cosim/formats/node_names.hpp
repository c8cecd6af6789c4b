#pragma once

#include <string_view>
#include <vector>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/host/input/input_error.hpp"

namespace verbena::formats {

// Finds nodes by id, description, the description's first word or GUID. A name that fits no node,
// or several, throws an InputError at `origin`.
class NodeNames {
 public:
  explicit NodeNames(const Topology& topology);

  NodeIndex node(std::string_view name, const Origin& origin) const;
  // NODE:PORT
  PortRef port(std::string_view name, const Origin& origin) const;
  // The adapter of that name, or the hosts that match a glob, in the topology's order.
  std::vector<NodeIndex> hosts(std::string_view name_or_glob, const Origin& origin) const;

 private:
  const Topology& topology_;
};

}  // namespace verbena::formats
