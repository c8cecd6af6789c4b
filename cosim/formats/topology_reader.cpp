#include "verbena/cosim/formats/topology_reader.hpp"

#include <algorithm>
#include <utility>

#include "verbena/cosim/formats/link_info_line.hpp"
#include "verbena/cosim/formats/link_info_reader.hpp"
#include "verbena/cosim/formats/net_file_reader.hpp"
#include "verbena/cosim/formats/other_formats.hpp"
#include "verbena/cosim/formats/port_list_reader.hpp"
#include "verbena/cosim/formats/subnet_list_reader.hpp"
#include "verbena/host/text/terminal_log.hpp"

namespace verbena::formats {

Topology read_topology(const TextFile& file, LinkRate default_rate, Warnings& warnings) {
  const TextFile dump = without_terminal_codes(file);
  const auto has = [&dump](bool (*fits)(std::string_view)) {
    return std::ranges::any_of(dump.lines(), fits, &TextFile::Line::text);
  };
  // A saved session may hold the output of several tools. The one that tells the most is read.
  TopologyBuilder builder({dump.name()}, default_rate, warnings);
  if (has(is_net_file_cable)) {
    read_net_file(dump, builder, warnings);
  } else if (has(is_subnet_list_line)) {
    read_subnet_list(dump, default_rate.speed, builder, warnings);
  } else if (has(LinkInfoRow::fits)) {
    read_link_info(dump, builder, warnings);
  } else if (has(is_port_list_line)) {
    read_port_list(dump, builder);
  } else {
    refuse_other_format(dump, FabricFile::kTopology);
    read_net_file(dump, builder, warnings);  // its cables may all be in included files
  }
  return std::move(builder).finish();
}

}  // namespace verbena::formats
