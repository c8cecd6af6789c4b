#include "verbena/cosim/workload/interface_joins.hpp"

#include <set>
#include <utility>

#include "verbena/host/driver/offload/socket.hpp"

namespace verbena::platform {

InterfaceJoins::InterfaceJoins(const Platform& platform, Hosts& hosts, const Flows& flows,
                               std::function<void()> finished)
    : finished_(std::move(finished)) {
  std::set<NodeIndex> members;
  for (const Flows::Flow& flow : flows.all()) {
    if (traffic::is_offloaded(flow.spec.profile.transport)) {
      members.insert(flow.spec.from.begin(), flow.spec.from.end());
      members.insert(flow.spec.to.begin(), flow.spec.to.end());
    }
  }
  std::erase_if(members, [&](NodeIndex host) { return !flows.active_port(host); });
  pending_ = members.size();
  for (const NodeIndex host : members) {
    driver::OffloadDriver::of(hosts.driver(host))
        ->bring_up([this, &name = platform.topology()[host].name,
                    &calendar = platform.calendar(host)](OffloadStatus status) {
          calendar.report([this, &name, status](Picoseconds /*time*/) { joined(name, status); });
        });
  }
}

void InterfaceJoins::joined(const std::string& host, OffloadStatus status) {
  if (status != OffloadStatus::kNone) {
    failures_.push_back(host + " could not join the IPoIB broadcast group");
  }
  if (--pending_ == 0 && finished_) {
    finished_();
  }
}

}  // namespace verbena::platform
