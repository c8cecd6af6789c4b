#include "verbena/cosim/platform/hosts.hpp"

#include <algorithm>

#include "verbena/cosim/platform/manager_port.hpp"
#include "verbena/cosim/platform/platform.hpp"
#include "verbena/host/driver/pci/function_driver.hpp"

namespace verbena::platform {
namespace {

std::optional<driver::OffloadDevice::Settings> offload_settings(const formats::Scenario& scenario,
                                                                NodeIndex node) {
  if (scenario.topology[node].is_switch()) {
    return std::nullopt;
  }
  const formats::OffloadSettings& all = scenario.offload;
  const bool has_tap = all.tap && all.tap->host == node;
  return driver::OffloadDevice::Settings{has_tap ? std::optional(all.tap->address) : std::nullopt,
                                         has_tap ? all.tap->mtu : 0,
                                         all.receive_buffer,
                                         all.markers,
                                         all.crc,
                                         scenario.fabric.mtu};
}

// Why the scenario needs this host's driver; empty if it does not.
std::string use_in_scenario(const formats::Scenario& scenario, NodeIndex node) {
  if (scenario.manager.kind == formats::Manager::kBuiltin && manager_port(scenario).node == node) {
    return "the subnet manager runs on it";
  }
  if (scenario.offload.tap && scenario.offload.tap->host == node) {
    return "it has the TAP device";
  }
  for (const formats::Flow& flow : scenario.flows) {
    if (std::ranges::count(flow.from, node) + std::ranges::count(flow.to, node) > 0) {
      return "the scenario's flow " + flow.name + " uses it";
    }
  }
  return "";
}

}  // namespace

// What a host's kernel gives its driver, beside the root complex: timers, and other hosts'
// addresses.
class Hosts::Host final : private driver::Timers, private driver::Directory {
 public:
  Host(Hosts& hosts, Platform& platform, NodeIndex node)
      : function(platform.root_complex(node), *this, offload_settings(platform.scenario(), node)),
        hosts_(hosts),
        platform_(platform),
        node_(node),
        calendar_(platform.calendar(node)) {
    function.set_listener(driver);
    function.users().set_scenario_use(
        [this] { return use_in_scenario(platform_.scenario(), node_); });
  }

  driver::FunctionDriver function;
  driver::Driver driver{function, *this};

 private:
  Picoseconds now() const override { return calendar_.now(); }
  void call_at(Picoseconds time, std::function<void()> action) override {
    actions_.emplace(++actions_added_, std::move(action));
    calendar_.at<&Host::act>(time, this, actions_added_);
  }
  void act(std::uint64_t action) { actions_.extract(action).mapped()(); }

  Entry self() const override { return entry_of(node_); }

  std::optional<Entry> find(Ipv4Address address) const override {
    constexpr Ipv4Address kLocalHost{0x7F00'0001};
    const std::uint32_t index = raw(address) - raw(address_of(NodeIndex{0}));
    if (address == kLocalHost) {
      return self();
    }
    const auto& nodes = platform_.topology().nodes;
    return index < nodes.size() && nodes[index].type == NodeType::kAdapter
               ? std::optional(entry_of(NodeIndex{index}))
               : std::nullopt;
  }

  driver::Driver* first_adapter() const override {
    const formats::Topology& topology = platform_.topology();
    const std::optional<formats::ServerIndex> server = topology[node_].server;
    const NodeIndex first = server ? topology.servers[raw(*server)].adapters.front() : node_;
    return first == node_ ? nullptr : &hosts_.driver(first);
  }

  Entry entry_of(NodeIndex node) const {
    const PortRef port{node,
                       platform_.topology()[node].first_cabled_port().value_or(PortNumber{1})};
    return {address_of(node), port.port, platform_.peek<regs::port::PortGuid>(port).value};
  }

  Hosts& hosts_;
  Platform& platform_;
  NodeIndex node_;
  std::map<std::uint64_t, std::function<void()>> actions_;
  std::uint64_t actions_added_ = 0;
  sim::Calendar& calendar_;
};

Hosts::Hosts(Platform& platform) : platform_(platform), hosts_(platform.topology().nodes.size()) {
  for (std::uint32_t index = 0; index < hosts_.size(); ++index) {
    const NodeIndex node{index};
    platform.root_complex(node).set_driver_loader([this, node] { host(node); });
  }
}

Hosts::~Hosts() = default;

Hosts::Host& Hosts::host(NodeIndex node) {
  std::unique_ptr<Host>& host = hosts_[raw(node)];
  if (!host) {
    host = std::make_unique<Host>(*this, platform_, node);
  }
  return *host;
}

driver::Driver& Hosts::driver(NodeIndex node) {
  return host(node).driver;
}

driver::Driver& Hosts::driver_on_kernel_thread(NodeIndex node) {
  platform_.keep_on_kernel_thread(node);
  return driver(node);
}

const formats::HostSettings& Hosts::times_of(NodeIndex node) const {
  return platform_.scenario().hardware_of(node).hosts;
}

std::uint64_t Hosts::mads_sent(NodeIndex node) const {
  return hosts_[raw(node)] ? hosts_[raw(node)]->function.mads_posted() : 0;
}

std::size_t Hosts::agent_count() const {
  std::size_t count = 0;
  for (const std::unique_ptr<Host>& host : hosts_) {
    count += host ? host->driver.mads.agent_count() : 0;
  }
  return count;
}

std::size_t Hosts::unfinished_mad_count() const {
  std::size_t count = 0;
  for (const std::unique_ptr<Host>& host : hosts_) {
    count += host ? host->driver.mads.unfinished_count() : 0;
  }
  return count;
}

}  // namespace verbena::platform
