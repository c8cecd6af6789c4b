#include "verbena/cosim/bridge/machine.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <net/if_arp.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "verbena/cosim/formats/servers.hpp"
#include "verbena/cosim/platform/hosts.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::live {
namespace {

using formats::NodeIndex;
using formats::Topology;

constexpr std::string_view kGuidPrefix = "guid-";

// True if it is safe as a file's name and as a word of a command.
bool is_plain(std::string_view name) {
  return !name.empty() && name.size() < HOST_NAME_MAX && name.front() != '-' &&
         name.front() != '.' && !text::contains(name, "..") &&
         std::ranges::all_of(name, [](char c) {
           return text::is_letter(c) || text::is_digit(c) || c == '-' || c == '_' || c == '.';
         });
}

std::optional<NodeIndex> node_with_address(const Topology& topology, const std::string& text) {
  in_addr address{};
  if (inet_pton(AF_INET, text.c_str(), &address) != 1) {
    return std::nullopt;
  }
  const std::uint32_t index =
      ntohl(address.s_addr) - raw(platform::Hosts::address_of(NodeIndex{0}));
  return index < topology.nodes.size() ? std::optional(NodeIndex{index}) : std::nullopt;
}

}  // namespace

Machine Machine::find(const Topology& topology, const formats::NodeNames& names,
                      const std::string& name) {
  if (name.empty()) {
    const auto first = std::ranges::find_if(topology.nodes, [](const formats::Node& node) {
      return node.server && node.first_cabled_port();
    });
    return around(
        topology,
        static_cast<NodeIndex>(first == topology.nodes.end() ? 0 : first - topology.nodes.begin()));
  }
  if (const formats::Server* server = names.find_server(name)) {
    return around(topology, server->adapters.front());
  }
  if (const auto node = name.starts_with(kGuidPrefix)
                            ? names.find_one(name.substr(kGuidPrefix.size()))
                            : std::nullopt) {
    return around(topology, *node);
  }
  const std::optional<NodeIndex> addressed = node_with_address(topology, name);
  return {topology, addressed ? *addressed : names.node(name, {"host"})};
}

Machine Machine::around(const Topology& topology, NodeIndex node) {
  Machine machine(topology, node);
  if (const formats::Server* server = topology.server_of(node)) {
    machine.nodes_ = server->adapters;
  }
  return machine;
}

NodeIndex Machine::first_of_server() const {
  const formats::Server* server = topology_->server_of(nodes_.front());
  return server != nullptr ? server->adapters.front() : nodes_.front();
}

std::string Machine::name() const {
  return nodes_.size() == 1 ? (*topology_)[nodes_.front()].name : hostname();
}

std::string Machine::hostname() const {
  const formats::Node& first = (*topology_)[first_of_server()];
  const std::string& name = first.server ? (*topology_)[*first.server].name : first.name;
  // The resolver takes a name such as 0x10 for an address.
  in_addr number{};
  return is_plain(name) && name != "localhost" && !name.starts_with("0x") &&
                 inet_aton(name.c_str(), &number) == 0
             ? name
             : fmt::format("{}{:016x}", kGuidPrefix, raw(first.guid));
}

std::string Machine::device_name(NodeIndex node) const {
  const auto parts = formats::AdapterDescription::parse((*topology_)[node].description);
  if (parts && !(*topology_)[node].is_switch() && is_plain(parts->device)) {
    return std::string(parts->device);
  }
  return fmt::format("verbena{}", std::ranges::find(nodes_, node) - nodes_.begin());
}

std::string Machine::folder() const {
  return fmt::format("hosts/{}{}", raw(nodes_.front()), nodes_.size() == 1 ? "" : "-server");
}

bridge::HostDescription Machine::description() const {
  bridge::HostDescription host{hostname(), raw(platform::Hosts::address_of(first_of_server()))};
  for (const NodeIndex node : nodes_) {
    host.addresses.push_back(raw(platform::Hosts::address_of(node)));
  }
  return host;
}

// UCX takes processes with one boot id for neighbours, and lets them talk through shared memory.
bridge::SysfsFiles Machine::identity_files() const {
  const std::uint64_t guid = raw((*topology_)[first_of_server()].guid);
  bridge::SysfsFiles files{{"etc/hostname", hostname()},
                           {"proc/sys/kernel/hostname", hostname()},
                           {"proc/sys/kernel/random/boot_id",
                            fmt::format("{:08x}-{:04x}-{:04x}-8000-{:012x}", guid >> 32,
                                        guid >> 16 & 0xFFFF, guid & 0xFFFF, getpid())}};
  const auto add_interface = [&](const std::string& name, std::size_t index, int type, int mtu) {
    const std::string folder = "sys/class/net/" + name + '/';
    files[folder + "ifindex"] = std::to_string(index);
    files[folder + "type"] = std::to_string(type);
    files[folder + "mtu"] = std::to_string(mtu);
    files[folder + "operstate"] = "up";
  };
  add_interface("lo", 1, ARPHRD_LOOPBACK, UINT16_MAX + 1);
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    add_interface(fmt::format("ib{}", index), bridge::HostDescription::kFirstInterfaceIndex + index,
                  ARPHRD_INFINIBAND, bridge::HostDescription::kInterfaceMtu);
    if (!(*topology_)[nodes_[index]].is_switch()) {
      files[fmt::format("sys/class/infiniband/{}/device/net/ib{}/dev_port",
                        device_name(nodes_[index]), index)] = "0";
    }
  }
  for (auto& [path, content] : files) {
    content += '\n';
  }
  return files;
}

}  // namespace verbena::live
