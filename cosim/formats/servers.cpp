#include "verbena/cosim/formats/servers.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

// A digit follows each: the kernel drivers' names, OFED's, and udev's by slot or PCI address.
constexpr std::array<std::string_view, 15> kDevicePrefixes{
    "mlx", "mthca", "qib", "hfi",  "ipath", "hca-",  "hca_",   "hca",
    "ib",  "ibp",   "ibs", "rdma", "ibo",   "rdmap", "verbena"};

bool is_device_name(std::string_view word) {
  const std::string name = text::lower_case(word);
  return std::ranges::any_of(kDevicePrefixes, [&](std::string_view prefix) {
    return name.starts_with(prefix) && text::is_digit(name[prefix.size()]);
  });
}

// A server's adapters, each after its device name.
using Devices = std::vector<std::pair<std::string, NodeIndex>>;

// Numbers count by value, so mlx5_10 follows mlx5_9. A device name that occurs twice shows that
// several machines share the name, as "localhost", and then nothing says which adapter is whose.
std::vector<NodeIndex> in_rail_order(Devices devices) {
  std::ranges::sort(devices, [](const auto& one, const auto& other) {
    return strverscmp(one.first.c_str(), other.first.c_str()) < 0;
  });
  std::vector<NodeIndex> adapters;
  if (std::ranges::adjacent_find(devices, {}, &Devices::value_type::first) == devices.end()) {
    adapters.reserve(devices.size());
    for (const auto& device : devices) {
      adapters.push_back(device.second);
    }
  }
  return adapters;
}

}  // namespace

std::optional<AdapterDescription> AdapterDescription::parse(std::string_view description) {
  const std::size_t blank = description.find_last_of(" \t");
  if (blank == std::string_view::npos || !is_device_name(description.substr(blank + 1))) {
    return std::nullopt;
  }
  return AdapterDescription{text::trim(description.substr(0, blank)),
                            description.substr(blank + 1)};
}

void group_into_servers(Topology& topology) {
  const std::vector<NodeIndex> hosts = topology.hosts();
  std::unordered_map<std::string_view, Devices> by_server;
  for (const NodeIndex host : hosts) {
    if (const auto parts = AdapterDescription::parse(topology[host].description)) {
      by_server[parts->server].emplace_back(parts->device, host);
    }
  }
  for (const NodeIndex host : hosts) {
    if (topology[host].server) {
      continue;
    }
    Server server;
    if (const auto parts = AdapterDescription::parse(topology[host].description)) {
      server = {std::string(parts->server),
                in_rail_order(std::exchange(by_server[parts->server], {}))};
    }
    if (server.adapters.empty()) {
      server = {topology[host].name, {host}};
    }
    for (const NodeIndex adapter : server.adapters) {
      topology.nodes[raw(adapter)].server = static_cast<ServerIndex>(topology.servers.size());
    }
    topology.servers.push_back(std::move(server));
  }
}

}  // namespace verbena::formats
