#include "verbena/cosim/formats/port_list_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "verbena/cosim/formats/quantities.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

using text::Scanner;

struct End {
  NodeType type{};
  std::uint64_t lid = 0;
  std::uint64_t port = 0;
  Guid guid{};
  std::string_view description;
};

struct Row {
  Origin origin;
  End near;
  std::optional<End> far;
  std::optional<LinkWidth> width;
  std::optional<LaneSpeed> speed;
};

std::optional<NodeType> abbreviated_type(std::string_view word) {
  if (word == "SW") {
    return NodeType::kSwitch;
  }
  if (word == "CA") {
    return NodeType::kAdapter;
  }
  return word == "RT" ? std::optional(NodeType::kRouter) : std::nullopt;
}

End parse_end(Scanner& scanner, const Origin& origin) {
  const auto type = abbreviated_type(scanner.word());
  const auto lid = text::parse_decimal(scanner.word());
  const auto port = text::parse_decimal(scanner.word());
  const auto guid = text::parse_hex(scanner.word());
  if (!type || !lid || !port || guid.value_or(0) == 0) {
    throw InputError(origin, "damaged line: expected a port's type, LID, number and GUID");
  }
  return {*type, *lid, *port, Guid{*guid}};
}

// SW 2 4 0xGUID 4x DDR - CA 121 1 0xGUID ( 'NEAR' - 'FAR' ), or SW 2 1 0xGUID 4x SDR 'NEAR'
Row parse_row(std::string_view line, const Origin& origin) {
  Scanner scanner(line);
  Row row{origin, parse_end(scanner, origin)};
  const std::string_view width = scanner.word();
  const std::string_view speed = scanner.word();
  row.width = parse_link_width(width);
  row.speed = parse_lane_speed(speed);
  if ((!row.width && !width.starts_with('?')) || (!row.speed && !speed.starts_with('?'))) {
    throw InputError(origin,
                     "unknown link rate " + text::quote(fmt::format("{} {}", width, speed)));
  }
  if (scanner.skip("-")) {
    row.far = parse_end(scanner, origin);
  }

  constexpr std::string_view kSeparator = "' - '";
  const std::string_view open = row.far ? "( '" : "'";
  const std::string_view close = row.far ? "' )" : "'";
  std::string_view names = scanner.rest();
  if (names.size() < open.size() + close.size() || !names.starts_with(open) ||
      !names.ends_with(close) || (row.far && !text::contains(names, kSeparator))) {
    throw InputError(origin, "damaged line: expected descriptions in single quotes at its end");
  }
  names = names.substr(open.size(), names.size() - open.size() - close.size());
  row.near.description = names;
  if (const std::size_t split = names.find(kSeparator);
      row.far && split != std::string_view::npos) {
    row.near.description = names.substr(0, split);
    row.far->description = names.substr(split + kSeparator.size());
  }
  return row;
}

}  // namespace

bool is_port_list_line(std::string_view line) {
  Scanner scanner(line);
  return abbreviated_type(scanner.word()) &&
         (!scanner.digits().empty() || text::contains(line, " 0x"));
}

void read_port_list(const TextFile& file, TopologyBuilder& builder) {
  std::vector<Row> rows;
  std::unordered_map<Guid, std::uint64_t> highest_port;
  for (const TextFile::Line& line : file.lines()) {
    if (is_port_list_line(line.text)) {
      const Row& row = rows.emplace_back(parse_row(line.text, file.origin(line)));
      if (row.near.port > kMaxPorts) {
        throw InputError(row.origin,
                         fmt::format("port {} is past the limit of {}", row.near.port, kMaxPorts));
      }
      highest_port[row.near.guid] = std::max(highest_port[row.near.guid], row.near.port);
    }
  }

  std::unordered_map<Guid, NodeIndex> nodes;
  for (const Row& row : rows) {
    const End& near = row.near;
    if (!row.far && near.type != NodeType::kSwitch) {
      continue;  // the spare port of an adapter that is listed elsewhere
    }
    const auto [node, is_new] = nodes.try_emplace(near.guid);
    if (is_new || near.type != NodeType::kSwitch) {
      node->second = builder.add_node({.origin = row.origin,
                                       .type = near.type,
                                       .id = dump_id(near.type, near.guid),
                                       .port_count = highest_port[near.guid],
                                       .description = std::string(near.description),
                                       .guid = near.guid});
      builder.set_address(node->second, near.port, {near.guid, near.lid}, row.origin);
    }
    if (row.far) {
      builder.add_cable({.origin = row.origin,
                         .node = node->second,
                         .port = near.port,
                         .peer_id = dump_id(row.far->type, row.far->guid),
                         .peer_port = row.far->port,
                         .width = row.width,
                         .speed = row.speed,
                         .from_dump = true});
    }
  }
}

}  // namespace verbena::formats
