#include "verbena/cosim/workload/group_joins.hpp"

#include "verbena/firmware/wire/smp_attributes.hpp"
#include "verbena/host/driver/cm/local_port.hpp"
#include "verbena/host/sm/sa_client.hpp"

namespace verbena::platform {

GroupJoins::GroupJoins(const Platform& platform, Hosts& hosts, Flows& flows,
                       std::string_view routing)
    : platform_(platform),
      hosts_(hosts),
      flows_(flows),
      interfaces_(platform, hosts, flows),
      paths_(platform, hosts, flows, routing) {
  for (std::size_t index = 0; index < flows.all().size(); ++index) {
    const formats::Flow& spec = flows.all()[index].spec;
    if (spec.profile.pattern != traffic::Pattern::kMulticast) {
      continue;
    }
    // Receivers go first, as only they can create the group.
    for (const bool receives : {true, false}) {
      for (const NodeIndex host : receives ? spec.to : spec.from) {
        if (const auto port = flows.active_port(host)) {
          joins_.push_back({index, *port, receives});
        }
      }
    }
  }
  start_next();
}

std::vector<std::string> GroupJoins::failures() const {
  std::vector<std::string> all = interfaces_.failures();
  std::ranges::copy(paths_.failures(), std::back_inserter(all));
  all.insert(all.end(), failures_.begin(), failures_.end());
  return all;
}

void GroupJoins::start_next() {
  if (!joins_.empty()) {
    const NodeIndex host = joins_.front().port.node;
    hosts_.driver(host).state.when_known([this, host] {
      platform_.calendar(host).report([this](Picoseconds /*time*/) { send(); });
    });
  }
}

void GroupJoins::send() {
  constexpr std::uint64_t kTransientLinkLocal = 0xFF12'0000'0000'0000;
  constexpr driver::Patience kPatience{milliseconds(2'000), 3};
  const auto& [flow, port, receives] = joins_.front();
  driver::Driver& driver = hosts_.driver(port.node);
  const auto [agent, is_new] = agents_.try_emplace(port.node);
  if (is_new) {
    const auto report = [this, host = port.node](const driver::Arrival& answer) {
      const auto group = answer.timed_out ? std::nullopt : sm::joined_lid(answer.mad);
      platform_.calendar(host).report([this, group](Picoseconds /*time*/) { answered(group); });
    };
    agent->second = *driver.mads.add_agent({port.port}, report);
  }
  const driver::DeviceState::Port& state = driver.state.ports().at(port.port);
  wire::Mad request =
      sm::join_request({kTransientLinkLocal, Guid{flow + 1}},
                       {wire::port_info::kGidPrefix.get(state.info),
                        wire::node_info::kPortGuid.get(state.node_info)},
                       receives ? JoinState::kFullMember : JoinState::kSendOnlyNonMember,
                       platform_.scenario().fabric.mtu,
                       flows_.all()[flow].spec.profile.query.pkey.value_or(kDefaultPKey));
  wire::mad::kTransactionId.set(request, joins_.size());
  driver.mads.send(agent->second, request,
                   {wire::port_info::kSmLid.get(state.info), kGeneralServicesQp,
                    wire::port_info::kSmSl.get(state.info),
                    driver::cm::LocalPort(driver).index_of(kDefaultPKey)},
                   kPatience);
}

void GroupJoins::answered(std::optional<Lid> group) {
  const Join join = joins_.front();
  joins_.pop_front();
  if (group) {
    flows_.set_group(join.flow, *group);
  } else {
    failures_.push_back(platform_.topology()[join.port.node].name + " could not join flow " +
                        flows_.all()[join.flow].spec.name + "'s multicast group");
  }
  start_next();
}

}  // namespace verbena::platform
