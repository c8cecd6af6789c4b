#pragma once

#include <optional>
#include <string_view>

#include "verbena/cosim/formats/topology.hpp"

namespace verbena::formats {

// An adapter's description as rdma-ndd and the vendors' drivers write it: "gpu1 mlx5_0".
struct AdapterDescription {
  // Nothing unless the last of several words is the name of an RDMA device.
  static std::optional<AdapterDescription> parse(std::string_view description);

  std::string_view server;
  std::string_view device;
};

// Fills Topology::servers and Node::server. The nodes must have their names.
void group_into_servers(Topology& topology);

}  // namespace verbena::formats
