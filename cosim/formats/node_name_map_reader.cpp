#include "verbena/cosim/formats/node_name_map_reader.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "verbena/cosim/formats/other_formats.hpp"
#include "verbena/cosim/formats/topology_builder.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

struct MappedName {
  Guid guid{};
  std::string_view name;
};

// GUID "NAME" # COMMENT. The quotes are optional.
std::optional<MappedName> parse_mapped_name(std::string_view line) {
  const std::size_t end = std::min(line.find_first_of(" \t\""), line.size());
  const std::string_view number = line.substr(0, end);
  // Read as C does, a GUID that lost its 0x would be octal or no number.
  const auto guid = number.size() == 16 && number.starts_with("00") ? text::parse_hex(number)
                                                                    : text::parse_c_number(number);
  text::Scanner scanner(line.substr(end));
  const auto quoted = scanner.between('"', '"');
  const std::string_view rest = text::trim(scanner.rest().substr(0, scanner.rest().find('#')));
  const std::string_view name = text::trim(quoted.value_or(rest));
  if (!guid || name.empty() || (quoted ? !rest.empty() : text::contains(rest, "\""))) {
    return std::nullopt;
  }
  return MappedName{Guid{*guid}, name};
}

}  // namespace

void apply_node_name_map(const TextFile& map, Topology& topology, Warnings& warnings) {
  std::unordered_map<Guid, std::string_view> names;
  for (const TextFile::Line& line : map.lines()) {
    if (line.text.starts_with('#')) {
      continue;
    }
    const auto entry = parse_mapped_name(line.text);
    if (!entry) {
      refuse_other_format(map, FabricFile::kNodeNames);
      throw InputError(map.origin(line),
                       "expected a GUID and a name, such as 0x0002c90300001000 \"leaf1\", not " +
                           text::quote(line.text));
    }
    if (const auto kept = names.emplace(entry->guid, entry->name).first;
        kept->second != entry->name) {
      warn(warnings, map.origin(line),
           fmt::format("{:#018x} keeps its first name, {}", raw(entry->guid),
                       text::quote(kept->second)));
    }
  }

  bool any_renamed = false;
  for (Node& node : topology.nodes) {
    auto found = names.find(node.guid);
    for (auto port = node.ports.begin(); found == names.end() && port != node.ports.end(); ++port) {
      found = port->guid != Guid{} ? names.find(port->guid) : found;
    }
    if (found != names.end()) {
      node.description = found->second;
      any_renamed = true;
    }
  }
  if (!any_renamed) {
    warn(warnings, {map.name()}, "has the GUID of no node in this topology");
  }
  derive_names_and_servers(topology);
}

}  // namespace verbena::formats
