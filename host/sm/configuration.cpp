#include "verbena/host/sm/configuration.hpp"

#include <algorithm>

namespace verbena::sm {

void Configuration::index(const Options& options) {
  policy_.emplace(subnet, options);
  by_guid_ = subnet.end_ports_by_guid();
  end_ports_ = subnet.end_ports();
  std::ranges::sort(end_ports_, {}, [this](PortRef port) { return subnet[port].lid; });
}

bool Configuration::shows(Lid requester, PortRef end_port) const {
  if (policy().partitions() == nullptr) {
    return true;
  }
  const auto asking = find(requester);
  return asking && policy().memberships().acquainted(*asking, end_port);
}

std::optional<PortRef> Configuration::find(Guid port) const {
  const auto found = by_guid_.find(port);
  return found == by_guid_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<PortRef> Configuration::find(Gid port) const {
  return port.prefix == kDefaultSubnetPrefix ? find(port.guid) : std::nullopt;
}

std::optional<PortRef> Configuration::find(Lid port) const {
  const auto above = std::ranges::upper_bound(end_ports_, port, {},
                                              [this](PortRef ref) { return subnet[ref].lid; });
  if (above == end_ports_.begin() || !subnet[*std::prev(above)].has_lid(port)) {
    return std::nullopt;
  }
  return *std::prev(above);
}

}  // namespace verbena::sm
