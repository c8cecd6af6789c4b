#include "verbena/cosim/formats/node_names.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "verbena/host/input/spelling.hpp"
#include "verbena/host/input/text.hpp"

namespace verbena::formats {
namespace {

constexpr std::size_t kCandidatesShown = 8;

// Most readable first.
std::array<std::string_view, 3> names_of(const Node& node) {
  return {text::Scanner(node.description).word(), node.description, node.id};
}

void add_once(std::vector<NodeIndex>& nodes, NodeIndex node) {
  if (nodes.empty() || nodes.back() != node) {
    nodes.push_back(node);
  }
}

// With 0x, or as all 16 digits, so that a short name such as "a1" is never taken for one.
std::optional<std::uint64_t> parse_guid(std::string_view name) {
  const bool marked = name.starts_with("0x") || name.starts_with("0X") || name.size() == 16;
  return marked ? text::parse_hex(name) : std::nullopt;
}

bool is_glob(std::string_view name) {
  return name.find_first_of("*?[") != std::string_view::npos;
}

bool matches(const std::string& glob, const Node& node) {
  return std::ranges::any_of(names_of(node), [&](std::string_view name) {
    return fnmatch(glob.c_str(), std::string(name).c_str(), 0) == 0;
  });
}

}  // namespace

NodeNames::NodeNames(const Topology& topology) : topology_(topology) {
  for (std::uint32_t i = 0; i < topology.nodes.size(); ++i) {
    const Node& node = topology.nodes[i];
    for (const std::string_view name : names_of(node)) {
      if (!name.empty()) {
        add_once(by_name_[name], NodeIndex{i});
      }
    }
    add_once(by_guid_[node.guid], NodeIndex{i});
    for (const Port& port : node.ports) {
      if (port.guid != Guid{}) {
        add_once(by_guid_[port.guid], NodeIndex{i});
      }
    }
  }
}

NodeIndex NodeNames::node(std::string_view name, const Origin& origin) const {
  return only(find(name), name, origin);
}

std::optional<NodeIndex> NodeNames::find_one(std::string_view name) const {
  const std::vector<NodeIndex>& found = find(name);
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

PortRef NodeNames::port(std::string_view name, const Origin& origin) const {
  const std::size_t colon = name.rfind(':');  // descriptions may have colons of their own
  const auto number =
      colon == std::string_view::npos ? std::nullopt : text::parse_decimal(name.substr(colon + 1));
  if (!number) {
    throw InputError(origin, "expected NODE:PORT, not " + text::quote(name));
  }
  const NodeIndex index = node(name.substr(0, colon), origin);
  const Node& owner = topology_[index];
  if (*number < 1 || *number > owner.port_count()) {
    throw InputError(origin, fmt::format("{} has no port {}; its ports are 1 to {}",
                                         text::quote(owner.name), *number, owner.port_count()));
  }
  return {index, static_cast<PortNumber>(*number)};
}

Place NodeNames::place(std::string_view name, const Origin& origin) const {
  if (!find(name).empty() || !text::contains(name, ":")) {
    return {node(name, origin)};
  }
  const PortRef named = port(name, origin);
  return {named.node, named.port};
}

std::vector<NodeIndex> NodeNames::nodes(std::string_view name_or_glob, const Origin& origin) const {
  if (!find(name_or_glob).empty() || !is_glob(name_or_glob)) {
    return {node(name_or_glob, origin)};
  }
  const std::string glob(name_or_glob);
  std::vector<NodeIndex> found;
  for (std::uint32_t index = 0; index < topology_.nodes.size(); ++index) {
    if (matches(glob, topology_.nodes[index])) {
      found.push_back(NodeIndex{index});
    }
  }
  if (found.empty()) {
    throw InputError(origin, "no node matches " + text::quote(glob));
  }
  return found;
}

std::vector<NodeIndex> NodeNames::hosts(std::string_view name_or_glob, const Origin& origin) const {
  std::vector<NodeIndex> found = find(name_or_glob);
  if (found.empty() && is_glob(name_or_glob)) {
    const std::string glob(name_or_glob);
    found = topology_.hosts();
    std::erase_if(found, [&](NodeIndex host) { return !matches(glob, topology_[host]); });
    if (found.empty()) {
      throw InputError(origin, "no host matches " + text::quote(glob));
    }
    return found;
  }
  const auto others = std::erase_if(
      found, [&](NodeIndex node) { return topology_[node].type != NodeType::kAdapter; });
  if (found.empty() && others > 0) {
    throw InputError(origin, text::quote(name_or_glob) + " is a switch or a router, not a host");
  }
  return {only(found, name_or_glob, origin)};
}

std::string NodeNames::unique_name(NodeIndex node) const {
  for (const std::string_view name : names_of(topology_[node])) {
    if (find(name).size() == 1) {
      return std::string(name);
    }
  }
  return fmt::format("{:#018x}", raw(topology_[node].guid));
}

const std::vector<NodeIndex>& NodeNames::find(std::string_view name) const {
  static const std::vector<NodeIndex> none;
  if (const auto named = by_name_.find(name); named != by_name_.end()) {
    return named->second;
  }
  const auto guid = parse_guid(name);
  const auto owner = guid ? by_guid_.find(Guid{*guid}) : by_guid_.end();
  return owner == by_guid_.end() ? none : owner->second;
}

NodeIndex NodeNames::only(const std::vector<NodeIndex>& found, std::string_view name,
                          const Origin& origin) const {
  if (found.size() == 1) {
    return found.front();
  }
  if (found.empty()) {
    std::vector<std::string_view> known;
    for (const Node& node : topology_.nodes) {
      const auto names = names_of(node);
      known.insert(known.end(), names.begin(), names.end());
    }
    throw InputError(origin,
                     "no node is named " + text::quote(name) + text::suggestion(name, known));
  }
  std::string candidates;
  for (std::size_t i = 0; i < std::min(found.size(), kCandidatesShown); ++i) {
    candidates += (i == 0 ? "" : ", ") + text::quote(topology_[found[i]].name);
  }
  throw InputError(origin, fmt::format("{} is ambiguous; it fits {} nodes: {}{}", text::quote(name),
                                       found.size(), candidates,
                                       found.size() > kCandidatesShown ? ", ..." : ""));
}

}  // namespace verbena::formats
