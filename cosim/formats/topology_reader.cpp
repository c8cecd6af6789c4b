#include "verbena/cosim/formats/topology_reader.hpp"

#include <utility>

#include "verbena/cosim/formats/net_file_reader.hpp"
#include "verbena/cosim/formats/port_list_reader.hpp"

namespace verbena::formats {

Topology read_topology(const TextFile& file, LinkRate default_rate, Warnings& warnings) {
  TopologyBuilder builder({file.name()}, default_rate, warnings);
  if (is_port_list(file)) {
    read_port_list(file, builder);
  } else {
    read_net_file(file, builder, warnings);
  }
  return std::move(builder).finish();
}

}  // namespace verbena::formats
