#include "verbena/cosim/formats/link_info_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "verbena/cosim/formats/link_info_line.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

class LinkInfoReader {
 public:
  LinkInfoReader(TopologyBuilder& builder, Warnings& warnings)
      : builder_(builder), warnings_(warnings) {}

  void read(std::string_view line, const Origin& origin) {
    if (LinkInfoRow::fits(line)) {
      add_row(LinkInfoRow::parse(line, origin));
    } else if (const auto heading = LinkInfoHeading::parse(line)) {
      heading_ = heading;
      heading_origin_ = origin;
      heading_has_node_ = false;
    }
  }

  void finish(const Origin& file) {
    if (std::ranges::none_of(ports_,
                             [](const ListedPort& port) { return port.row.far.has_value(); })) {
      throw InputError(file, "lists no link that is up; run `iblinkinfo` without --down");
    }
    for (const ListedNode& node : nodes_) {
      builder_.add_node(node.record);
    }
    for (const ListedPort& port : ports_) {
      if (port.row.far &&
          !by_cable_.emplace(cable_key(port.row, port.row.near, *port.row.far), &port).second) {
        refuse_twin(port.row);
      }
    }
    only_switches_ = std::ranges::all_of(
        nodes_, [](const ListedNode& node) { return node.record.type == NodeType::kSwitch; });
    for (const ListedPort& port : ports_) {
      add_port(port);
    }
    incomplete_rates_.report(warnings_);
    if (!unlisted_.empty()) {
      warn(warnings_, file,
           fmt::format("lists only switches, so the nodes at their other cables ({}) are taken for "
                       "adapters",
                       unlisted_.size()));
    }
  }

 private:
  using End = LinkInfoRow::End;

  struct ListedNode {
    NodeRecord record;
    std::uint64_t lid = 0;  // of its first row
    bool has_address = false;
  };

  struct ListedPort {
    LinkInfoRow row;
    NodeIndex node{};
  };

  static bool has_lid(const End& end) { return end.lid != 0 && end.lid <= raw(kLastUnicastLid); }

  // What both ends of a cable know of one of them. The default form has no GUID of the peer.
  static std::string owner_key(const LinkInfoRow& row, const End& end) {
    if (row.is_line_form) {
      return fmt::format("{:#x}", raw(end.guid));
    }
    return has_lid(end) ? std::to_string(end.lid) : fmt::format("\"{}\"", end.description);
  }

  static std::string cable_key(const LinkInfoRow& row, const End& from, const End& to) {
    return fmt::format("{}\n{}\n{}\n{}", owner_key(row, from), from.port, owner_key(row, to),
                       to.port);
  }

  [[noreturn]] static void refuse_twin(const LinkInfoRow& row) {
    throw InputError(row.origin,
                     row.is_line_form || (has_lid(row.near) && has_lid(row.far.value()))
                         ? "this cable is listed twice"
                         : "without LIDs, this cable cannot be told from another between nodes of "
                           "the same descriptions; use `iblinkinfo --line` or `ibnetdiscover`");
  }

  NodeIndex start_node(NodeType type, const End& end, const Origin& origin) {
    if (nodes_.size() == TopologyBuilder::kMaxEndPorts) {
      throw InputError(origin,
                       fmt::format("more nodes than the {} LIDs of a subnet", nodes_.size()));
    }
    nodes_.push_back({{.origin = origin,
                       .type = type,
                       .description = std::string(end.description),
                       .guid = end.guid},
                      end.lid});
    return static_cast<NodeIndex>(nodes_.size() - 1);
  }

  void add_row(LinkInfoRow row) {
    const NodeIndex node = row.is_line_form ? node_by_guid(row) : node_of_heading(row);
    NodeRecord& record = nodes_[raw(node)].record;
    record.id = dump_id(record.type, record.guid);
    record.port_count = std::max(record.port_count, row.near.port);
    ports_.push_back({std::move(row), node});
  }

  // --line gives no types, but only a switch has one GUID for several ports.
  NodeIndex node_by_guid(const LinkInfoRow& row) {
    const auto [node, is_new] = by_guid_.try_emplace(row.near.guid);
    if (is_new) {
      node->second = start_node(NodeType::kAdapter, row.near, row.origin);
    }
    if (!is_new || row.near.port > kMaxAdapterPorts) {
      nodes_[raw(node->second)].record.type = NodeType::kSwitch;
    }
    return node->second;
  }

  // Also completes the row with what its heading says.
  NodeIndex node_of_heading(LinkInfoRow& row) {
    const bool of_switch = row.near.guid == Guid{};
    if (!heading_ || (heading_->type == NodeType::kSwitch) != of_switch ||
        (of_switch && heading_has_node_ && nodes_.back().lid != row.near.lid)) {
      throw InputError(row.origin, fmt::format("this port must follow the \"{}\" line of its node",
                                               of_switch ? "Switch:" : "CA:"));
    }
    row.near.description = heading_->description;
    row.near.guid = of_switch ? heading_->guid : row.near.guid;
    if (!std::exchange(heading_has_node_, true)) {
      start_node(heading_->type, row.near, heading_origin_);
    }
    return static_cast<NodeIndex>(nodes_.size() - 1);
  }

  void add_port(const ListedPort& port) {
    const LinkInfoRow& row = port.row;
    ListedNode& node = nodes_[raw(port.node)];
    if (node.record.type != NodeType::kSwitch || !std::exchange(node.has_address, true)) {
      builder_.set_address(port.node, row.near.port, {row.near.guid, row.near.lid}, row.origin);
    }
    if (!row.far) {
      if (!row.is_down) {
        warn(warnings_, row.origin, "this link is left out, as its peer did not answer iblinkinfo");
      }
      return;
    }
    incomplete_rates_.note(row.rate, row.origin);
    const auto echo = by_cable_.find(cable_key(row, *row.far, row.near));
    builder_.add_cable({.origin = row.origin,
                        .node = port.node,
                        .port = row.near.port,
                        .peer_id = echo != by_cable_.end()
                                       ? nodes_[raw(echo->second->node)].record.id
                                       : add_unlisted_adapter(row, *row.far),
                        .peer_port = row.far->port,
                        .width = row.rate.width,
                        .speed = row.rate.speed});
  }

  // For --switches-only and for early versions, which never list adapters. Returns its id.
  std::string add_unlisted_adapter(const LinkInfoRow& row, const End& end) {
    std::string id = end.guid != Guid{} ? dump_id(NodeType::kAdapter, end.guid)
                     : has_lid(end)     ? fmt::format("H-lid{}", end.lid)
                                    : fmt::format("H-{:x}-{}", raw(row.near.guid), row.near.port);
    if (!only_switches_ || end.port > kMaxAdapterPorts || by_guid_.contains(end.guid) ||
        !unlisted_.insert(id).second) {
      throw InputError(row.origin,
                       fmt::format("no line lists this cable's other end, port {} of {}; the file "
                                   "may be cut short or filtered",
                                   end.port, text::quote(end.description)));
    }
    const NodeIndex node = builder_.add_node({.origin = row.origin,
                                              .id = id,
                                              .port_count = end.port,
                                              .description = std::string(end.description),
                                              .guid = end.guid});
    builder_.set_address(node, end.port, {end.guid, end.lid}, row.origin);
    return id;
  }

  TopologyBuilder& builder_;
  Warnings& warnings_;
  std::optional<LinkInfoHeading> heading_;  // the latest
  Origin heading_origin_;
  bool heading_has_node_ = false;
  std::vector<ListedNode> nodes_;  // by NodeIndex
  std::vector<ListedPort> ports_;
  std::unordered_map<Guid, NodeIndex> by_guid_;
  std::unordered_map<std::string, const ListedPort*> by_cable_;
  std::unordered_set<std::string> unlisted_;
  bool only_switches_ = false;
  IncompleteRates incomplete_rates_;
};

}  // namespace

void read_link_info(const TextFile& file, TopologyBuilder& builder, Warnings& warnings) {
  LinkInfoReader reader(builder, warnings);
  for (const TextFile::Line& line : file.lines()) {
    reader.read(line.text, file.origin(line));
  }
  reader.finish({file.name()});
}

}  // namespace verbena::formats
