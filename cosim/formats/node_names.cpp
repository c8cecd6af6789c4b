#include "verbena/cosim/formats/node_names.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <set>

#include "verbena/cosim/formats/host_list.hpp"
#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

constexpr std::size_t kCandidatesShown = 8;
constexpr std::size_t kMostListedNames = 65'536;
constexpr std::size_t kMostListedGlobs = 1024;  // each is tried on every node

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

bool is_pattern(std::string_view name) {
  return is_glob(name) || text::contains(name, ",");
}

bool matches(const std::string& glob, const Node& node) {
  return std::ranges::any_of(names_of(node), [&](std::string_view name) {
    return fnmatch(glob.c_str(), std::string(name).c_str(), 0) == 0;
  });
}

// "h[12]" is as likely a glob for h1 and h2 as a host list of h12. Nobody means "h[1-16]" as a
// glob.
bool has_range_or_comma(std::string_view pattern) {
  for (text::Scanner scanner(pattern); scanner.rest().find('[') != std::string_view::npos;) {
    scanner = text::Scanner(scanner.rest().substr(scanner.rest().find('[') + 1));
    scanner.digits();
    if (scanner.at("-")) {
      return true;
    }
  }
  return text::contains(pattern, ",");
}

std::string some_names(const Topology& topology, const std::vector<NodeIndex>& nodes) {
  std::string names;
  for (std::size_t i = 0; i < std::min(nodes.size(), kCandidatesShown); ++i) {
    names += (i == 0 ? "" : ", ") + text::quote(topology[nodes[i]].name);
  }
  return names + (nodes.size() > kCandidatesShown ? ", ..." : "");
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
  for (const Server& server : topology.servers) {
    servers_.emplace(server.name, &server);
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

std::vector<NodeIndex> NodeNames::nodes(std::string_view pattern, const Origin& origin) const {
  if (const Server* server = find_server(pattern)) {
    return server->adapters;
  }
  if (!find(pattern).empty() || !is_pattern(pattern)) {
    return {node(pattern, origin)};
  }
  return match(pattern, Among::kNodes, origin);
}

bool NodeNames::is_among(NodeIndex node, Among among) const {
  return among == Among::kNodes ||
         (topology_[node].type == NodeType::kAdapter && !topology_[node].aggregation_node);
}

std::vector<NodeIndex> NodeNames::match_glob(const std::string& glob, Among among) const {
  std::vector<NodeIndex> found;
  if (!is_glob(glob)) {
    const Server* server = find_server(glob);
    found = server != nullptr ? server->adapters : find(glob);
    std::erase_if(found, [&](NodeIndex node) { return !is_among(node, among); });
    return found;
  }
  for (std::uint32_t index = 0; index < topology_.nodes.size(); ++index) {
    if (is_among(NodeIndex{index}, among) && matches(glob, topology_.nodes[index])) {
      found.push_back(NodeIndex{index});
    }
  }
  return found;
}

std::vector<NodeIndex> NodeNames::match(std::string_view pattern, Among among,
                                        const Origin& origin) const {
  const char* const noun = among == Among::kHosts ? "host" : "node";
  const bool has_wildcards = pattern.find_first_of("*?") != std::string_view::npos;
  const auto listed_names =
      expand_host_list(pattern, has_wildcards ? kMostListedGlobs : kMostListedNames, origin);
  std::vector<NodeIndex> as_list;
  std::set<NodeIndex> seen;
  std::optional<std::string> missing;
  for (const std::string& name : listed_names.value_or(std::vector<std::string>())) {
    const std::vector<NodeIndex> found = match_glob(name, among);
    if (found.empty() && !missing) {
      missing = name;
    }
    std::ranges::copy_if(found, std::back_inserter(as_list),
                         [&](NodeIndex node) { return seen.insert(node).second; });
  }

  std::vector<NodeIndex> as_glob = match_glob(std::string(pattern), among);
  if (!as_glob.empty() && (as_list.empty() || std::ranges::equal(as_glob, seen))) {
    return as_glob;
  }
  if (as_list.empty()) {
    throw InputError(origin, fmt::format("no {} matches {}", noun, text::quote(pattern)));
  }
  if (!missing && (as_glob.empty() || has_range_or_comma(pattern))) {
    return as_list;
  }
  if (as_glob.empty()) {
    throw InputError(origin, fmt::format("{} includes {}, and no {} has that name",
                                         text::quote(pattern), text::quote(*missing), noun));
  }
  throw InputError(
      origin, fmt::format("{} is ambiguous: as a glob it fits {}, and as a range {}{}",
                          text::quote(pattern), some_names(topology_, as_glob),
                          some_names(topology_, as_list),
                          missing ? fmt::format(", but there is no {}", text::quote(*missing))
                                  : "; separate the numbers by commas, or leave the brackets out"));
}

std::vector<NodeIndex> NodeNames::hosts(std::string_view pattern, const Origin& origin) const {
  if (const Server* server = find_server(pattern)) {
    return server->adapters;
  }
  std::vector<NodeIndex> found = find(pattern);
  if (found.empty() && is_pattern(pattern)) {
    return match(pattern, Among::kHosts, origin);
  }
  const auto others = std::erase_if(
      found, [&](NodeIndex node) { return topology_[node].type != NodeType::kAdapter; });
  if (found.empty() && others > 0) {
    throw InputError(origin, text::quote(pattern) + " is a switch or a router, not a host");
  }
  return {only(found, pattern, origin)};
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

const Server* NodeNames::find_server(std::string_view name) const {
  const auto named = servers_.find(name);
  return named == servers_.end() || find(name).size() == 1 ? nullptr : named->second;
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
  throw InputError(origin, fmt::format("{} is ambiguous; it fits {} nodes: {}", text::quote(name),
                                       found.size(), some_names(topology_, found)));
}

}  // namespace verbena::formats
