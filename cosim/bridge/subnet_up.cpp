#include "verbena/cosim/bridge/subnet_up.hpp"

#include "verbena/cosim/platform/manager_port.hpp"

namespace verbena::live {

const platform::GroupJoins& declare_subnet_up(platform::Session& session,
                                              const std::string& routing) {
  const formats::Scenario& scenario = session.platform().scenario();
  if (scenario.manager.kind != formats::Manager::kOpenSm) {
    return session.subnet_came_up({.up_after = session.now()});
  }
  const formats::NodeIndex host = platform::manager_port(scenario).node;
  return session.subnet_came_up({host, routing, session.hosts().mads_sent(host), session.now()});
}

}  // namespace verbena::live
