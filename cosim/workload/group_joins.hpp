#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "verbena/cosim/platform/hosts.hpp"
#include "verbena/cosim/workload/flows.hpp"
#include "verbena/cosim/workload/interface_joins.hpp"
#include "verbena/cosim/workload/path_queries.hpp"

namespace verbena::platform {

// Has the hosts of multicast flows join their groups at the subnet administrator, one after the
// other, while the other flows get ready. Their agents stay, so it must last as long as the
// platform runs.
class GroupJoins {
 public:
  // `routing` is the engine that made the tables, or empty if that is not known.
  GroupJoins(const Platform& platform, Hosts& hosts, Flows& flows, std::string_view routing);

  bool done() const { return joins_.empty() && interfaces_.done() && paths_.done(); }
  std::vector<std::string> failures() const;

 private:
  struct Join {
    std::size_t flow;
    PortRef port;
    bool receives;
  };

  void start_next();
  void send();
  void answered(std::optional<Lid> group);

  const Platform& platform_;
  Hosts& hosts_;
  Flows& flows_;
  InterfaceJoins interfaces_;
  PathQueries paths_;
  std::deque<Join> joins_;
  std::map<NodeIndex, driver::AgentId> agents_;
  std::vector<std::string> failures_;
};

}  // namespace verbena::platform
