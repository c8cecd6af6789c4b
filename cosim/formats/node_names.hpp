#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/host/text/input_error.hpp"

namespace verbena::formats {

// Finds nodes by id, description, the description's first word or GUID. A name that fits no node,
// or several, throws an InputError at `origin`.
class NodeNames {
 public:
  explicit NodeNames(const Topology& topology);

  NodeIndex node(std::string_view name, const Origin& origin) const;
  // This one gives nothing instead.
  std::optional<NodeIndex> find_one(std::string_view name) const;
  // Null if no server has the name, or if exactly one node answers to it.
  const Server* find_server(std::string_view name) const;
  // NODE:PORT
  PortRef port(std::string_view name, const Origin& origin) const;
  // NODE or NODE:PORT
  Place place(std::string_view name, const Origin& origin) const;
  // The node of that name, the adapters of the server of that name in rail order, or the nodes that
  // a pattern fits. A pattern is a shell glob, whose matches come in the topology's order, or a
  // Slurm host list, whose matches come in its own order.
  std::vector<NodeIndex> nodes(std::string_view pattern, const Origin& origin) const;
  // The same for hosts. Only its exact name finds an aggregation node.
  std::vector<NodeIndex> hosts(std::string_view pattern, const Origin& origin) const;
  // The most readable name that finds this node and no other.
  std::string unique_name(NodeIndex node) const;

 private:
  enum class Among : bool { kNodes, kHosts };

  bool is_among(NodeIndex node, Among among) const;
  std::vector<NodeIndex> match_glob(const std::string& glob, Among among) const;
  // Reads the pattern as a glob and as a host list, and throws if it cannot tell which is meant.
  std::vector<NodeIndex> match(std::string_view pattern, Among among, const Origin& origin) const;
  // Every node that answers to the name, in the topology's order.
  const std::vector<NodeIndex>& find(std::string_view name) const;
  NodeIndex only(const std::vector<NodeIndex>& found, std::string_view name,
                 const Origin& origin) const;

  const Topology& topology_;
  std::unordered_map<std::string_view, std::vector<NodeIndex>> by_name_;
  std::unordered_map<std::string_view, const Server*> servers_;
  std::unordered_map<Guid, std::vector<NodeIndex>> by_guid_;
};

}  // namespace verbena::formats
