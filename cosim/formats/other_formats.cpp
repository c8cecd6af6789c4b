#include "verbena/cosim/formats/other_formats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "verbena/cosim/formats/link_info_line.hpp"
#include "verbena/cosim/formats/net_file_reader.hpp"
#include "verbena/cosim/formats/port_list_reader.hpp"
#include "verbena/cosim/formats/subnet_list_reader.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

struct KnownFormat {
  std::string_view name;
  // One of its lines, in lower case and without blanks, starts with `start` and contains `part`.
  std::string_view start;
  std::string_view part;
  std::optional<FabricFile> use;
};

// Where several fit, the first is named.
constexpr std::array<KnownFormat, 21> kKnownFormats{{
    {"the output of ibroute or dump_fts, or OpenSM's LFT dump", "unicastlids", "",
     FabricFile::kRoutes},
    {"an .fdbs file of ibdiagnet or OpenSM", "", "dump_ucast_routes:switch", FabricFile::kRoutes},
    {"a dump of multicast tables", "multicastmlids", ""},
    {"an .mcfdbs file of multicast tables", "lid:outport(s)", ""},
    {"OpenSM's LID matrix", "switch:guid0x", ""},
    {"Slurm's topology.conf", "switchname=", ""},
    {"Slurm's topology.conf", "blockname=", ""},
    {"Slurm's topology.yaml", "-topology:", ""},
    {"the output of ibswitches, ibhosts or ibnodes", "switch:0x", "ports"},
    {"the output of ibswitches, ibhosts or ibnodes", "ca:0x", "ports"},
    {"the output of ibrouters", "rt:0x", "ports"},
    {"the output of ibstat", "ca'", ""},
    {"the output of ibstatus", "infinibanddevice'", ""},
    {"the output of ibv_devinfo", "hca_id:", ""},
    {"the output of ibtracert", "from", "}portnum"},
    {"the output of ibqueryerrors", "errorsfor", ""},
    {"the output of saquery", "", "recorddump:"},
    {"ibdiagnet's .db_csv database", "start_nodes", ""},
    {"ibdiagnet's log", "-i-discovering", ""},
    {"a Graphviz graph", "digraph", "{"},
    {"a node name map", "0x", "\"", FabricFile::kNodeNames},
}};

constexpr std::array<KnownFormat, 4> kTopologyFormats{{
    {"the output of ibnetdiscover, or an ibsim net file", "", "", FabricFile::kTopology},
    {"the output of ibnetdiscover --ports", "", "", FabricFile::kTopology},
    {"the output of iblinkinfo", "", "", FabricFile::kTopology},
    {"an .lst file of ibdiagnet or OpenSM", "", "", FabricFile::kTopology},
}};

const KnownFormat* identify(const TextFile& file) {
  const std::vector<TextFile::Line> lines = file.lines();
  constexpr std::array kFits{is_net_file_cable, is_port_list_line, LinkInfoRow::fits,
                             is_subnet_list_line};
  for (std::size_t index = 0; index < kFits.size(); ++index) {
    if (std::ranges::any_of(lines, kFits[index], &TextFile::Line::text)) {
      return &kTopologyFormats[index];
    }
  }
  std::size_t first = kKnownFormats.size();
  for (const TextFile::Line& line : lines) {
    std::string squeezed = text::lower_case(line.text.substr(0, line.text.find('#')));
    std::erase_if(squeezed, text::is_blank);
    for (std::size_t index = 0; index < first; ++index) {
      const KnownFormat& format = kKnownFormats[index];
      if (squeezed.starts_with(format.start) && text::contains(squeezed, format.part)) {
        first = index;
      }
    }
  }
  return first < kKnownFormats.size() ? &kKnownFormats[first] : nullptr;
}

struct FabricFileAdvice {
  std::string_view key;
  std::string_view lack;
  std::string_view remedy;
};

// By FabricFile.
constexpr std::array<FabricFileAdvice, 3> kFabricFileAdvice{{
    {"fabric.topology", "cannot be read as a list of cables",
     "on a host of the cluster, `ibnetdiscover > FILE` gives a topology"},
    {"fabric.routes", "holds no unicast tables that can be read",
     "on a host of the cluster, `dump_fts > FILE` gives them"},
    {"fabric.node_names", "is no node name map", "each line of a map is a GUID and a \"name\""},
}};

}  // namespace

void refuse_other_format(const TextFile& file, FabricFile wanted) {
  const KnownFormat* format = identify(file);
  if (format == nullptr || format->use == wanted) {
    return;
  }
  const FabricFileAdvice& advice = kFabricFileAdvice[raw(wanted)];
  throw InputError({file.name()},
                   fmt::format("is {}, which {}{}; {}", format->name, advice.lack,
                               format->use ? fmt::format(" and belongs in {}",
                                                         kFabricFileAdvice[raw(*format->use)].key)
                                           : "",
                               advice.remedy));
}

}  // namespace verbena::formats
