#include "verbena/cosim/formats/topology_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/formats/servers.hpp"
#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

// Devices that infiniband-diags asks for MlnxExtPortInfo, its only way to learn of FDR10.
constexpr std::uint32_t kMellanox = 0x2c9;
constexpr std::uint16_t kSwitchIb = 0xcb20;
constexpr std::uint16_t kConnectX4 = 0x1013;

// As ibsim numbers its nodes, so that tables dumped from it fit the same file here.
constexpr std::uint64_t kFirstAdapterGuid = 0x10'0000;
constexpr std::uint64_t kFirstSwitchGuid = 0x20'0000;
constexpr std::uint64_t kFirstSpareGuid = 0x30'0000;

constexpr std::uint64_t kMaxLmc = 7;

std::uint32_t key_of(PortRef ref) {
  return raw(ref.node) << 8 | raw(ref.port);
}

std::string too_many_end_ports() {
  return fmt::format("more switches and adapter ports than the {} LIDs of a subnet",
                     TopologyBuilder::kMaxEndPorts);
}

class GuidPool {
 public:
  void reserve(Guid guid) { used_.insert(guid); }

  Guid take_next(std::uint64_t& next) {
    while (!used_.insert(Guid{next}).second) {
      ++next;
    }
    return Guid{next++};
  }

  Guid take_or_spare(Guid wanted) {
    return wanted != Guid{} && used_.insert(wanted).second ? wanted : take_next(next_spare_);
  }

 private:
  std::unordered_set<Guid> used_;
  std::uint64_t next_spare_ = kFirstSpareGuid;
};

void fill_port_guids(Node& node, GuidPool& pool, bool node_guid_is_a_port) {
  if (node.is_switch() && node.ports[0].guid == Guid{}) {
    node.ports[0].guid = node_guid_is_a_port ? pool.take_or_spare({}) : node.guid;
  }
  for (unsigned number = 1; number <= node.port_count(); ++number) {
    Guid& guid = node.ports[number].guid;
    if (node.is_switch()) {
      guid = node.ports[0].guid;
    } else if (guid == Guid{}) {
      guid = pool.take_or_spare(Guid{raw(node.guid) + number});
    }
  }
}

}  // namespace

std::string dump_id(NodeType type, Guid guid) {
  constexpr std::string_view kLetterByType = "?HSR";
  return fmt::format("{}-{:016x}", kLetterByType[raw(type)], raw(guid));
}

std::optional<Guid> guid_of_dump_id(std::string_view id) {
  const bool shaped = id.size() == 18 && text::contains("HSR", id.substr(0, 1)) && id[1] == '-';
  const auto guid = shaped ? text::parse_hex(id.substr(2)) : std::nullopt;
  return guid ? std::optional(Guid{*guid}) : std::nullopt;
}

void derive_names_and_servers(Topology& topology) {
  topology.servers.clear();
  const NodeNames names(topology);
  for (std::uint32_t node = 0; node < topology.nodes.size(); ++node) {
    topology.nodes[node].name = names.unique_name(NodeIndex{node});
    topology.nodes[node].server.reset();
  }
  group_into_servers(topology);
}

TopologyBuilder::TopologyBuilder(Origin source, LinkRate default_rate, Warnings& warnings)
    : source_(std::move(source)), default_rate_(default_rate), warnings_(warnings) {}

NodeIndex TopologyBuilder::add_node(NodeRecord record) {
  const auto index = static_cast<NodeIndex>(topology_.nodes.size());
  const bool is_switch = record.type == NodeType::kSwitch;
  const unsigned most_ports = is_switch ? kMaxPorts : kMaxAdapterPorts;
  if (record.port_count < 1 || record.port_count > most_ports) {
    throw InputError(
        record.origin,
        fmt::format("{} has {} ports; {} has 1 to {}", text::quote(record.id), record.port_count,
                    is_switch ? "a switch" : "an end node", most_ports));
  }
  if (topology_.nodes.size() == kMaxEndPorts) {
    throw InputError(record.origin, too_many_end_ports());
  }
  if (const auto [other, added] = by_id_.emplace(record.id, index); !added) {
    throw InputError(record.origin,
                     fmt::format("node {} is already defined at {}", text::quote(record.id),
                                 origins_[raw(other->second)].text()));
  }
  if (record.guid != Guid{}) {
    if (const auto [other, added] = by_node_guid_.emplace(record.guid, index); !added) {
      throw InputError(record.origin,
                       fmt::format("GUID {:#x} already belongs to {} at {}", raw(record.guid),
                                   text::quote(topology_[other->second].id),
                                   origins_[raw(other->second)].text()));
    }
  }

  Node& node = topology_.nodes.emplace_back();
  node.type = record.type;
  node.id = std::move(record.id);
  node.description = text::trim(record.description);
  if (node.description.empty()) {
    node.description = node.id;
  }
  node.guid = record.guid;
  node.system_guid = record.system_guid;
  node.vendor_id = record.vendor_id.value_or(kMellanox);
  node.device_id = record.device_id.value_or(node.is_switch() ? kSwitchIb : kConnectX4);
  node.enhanced_port0 = record.enhanced_port0;
  node.aggregation_node = node.type == NodeType::kAdapter &&
                          text::contains(text::lower_case(node.description), "aggregation node");
  node.ports.resize(record.port_count + 1);
  origins_.push_back(std::move(record.origin));
  return index;
}

void TopologyBuilder::set_address(NodeIndex node, std::uint64_t port, const PortAddress& address,
                                  const Origin& origin) {
  const PortRef ref = topology_[node].is_switch() ? PortRef{node, kManagementPort}
                                                  : checked_port(node, port, origin);
  if (address.lmc > kMaxLmc) {
    throw InputError(origin, fmt::format("LMC {} is past the limit of {}", address.lmc, kMaxLmc));
  }
  if (address.guid != Guid{}) {
    if (const auto [other, added] = by_port_guid_.emplace(address.guid, ref); !added) {
      throw InputError(origin, fmt::format("port GUID {:#x} already belongs to {}",
                                           raw(address.guid), describe(other->second)));
    }
  }
  port_at(ref).guid = address.guid;
  port_at(ref).lmc = static_cast<std::uint8_t>(address.lmc);
  claim_lids(ref, address, origin);
}

void TopologyBuilder::claim_lids(PortRef ref, const PortAddress& address, const Origin& origin) {
  if (address.lid == 0 || address.lid > raw(kLastUnicastLid)) {
    return;
  }
  const std::uint64_t end = address.lid + (1U << address.lmc);
  for (std::uint64_t lid = address.lid; lid < end; ++lid) {
    if (const auto other = by_lid_.find(static_cast<Lid>(lid)); other != by_lid_.end()) {
      warn(warnings_, origin,
           fmt::format("LID {} already belongs to {}, so {} gets another", lid,
                       describe(other->second), describe(ref)));
      return;
    }
  }
  for (std::uint64_t lid = address.lid; lid < end; ++lid) {
    by_lid_.emplace(static_cast<Lid>(lid), ref);
  }
  port_at(ref).lid = static_cast<Lid>(address.lid);
}

void TopologyBuilder::add_cable(CableRecord record) {
  const PortRef ref = checked_port(record.node, record.port, record.origin);
  if (const auto [other, added] = cable_by_port_.emplace(key_of(ref), cables_.size()); !added) {
    throw InputError(record.origin,
                     fmt::format("{} is used twice; it is also listed at {}", describe(ref),
                                 cables_[other->second].origin.text()));
  }
  cables_.push_back(std::move(record));
}

Topology TopologyBuilder::finish() && {
  for (const CableRecord& cable : cables_) {
    connect(cable);
  }
  check_complete();
  fill_guids();
  fill_uncabled_rates();
  derive_names_and_servers(topology_);
  return std::move(topology_);
}

PortRef TopologyBuilder::checked_port(NodeIndex node, std::uint64_t port,
                                      const Origin& origin) const {
  const Node& owner = topology_[node];
  if (port < 1 || port > owner.port_count()) {
    throw InputError(origin, fmt::format("{} has no port {}; its ports are 1 to {}",
                                         text::quote(owner.id), port, owner.port_count()));
  }
  return {node, static_cast<PortNumber>(port)};
}

Port& TopologyBuilder::port_at(PortRef ref) {
  return topology_.nodes[raw(ref.node)].ports[raw(ref.port)];
}

std::string TopologyBuilder::describe(PortRef ref) const {
  return fmt::format("port {} of {}", raw(ref.port), text::quote(topology_[ref.node].id));
}

const CableRecord* TopologyBuilder::listing(PortRef ref) const {
  const auto found = cable_by_port_.find(key_of(ref));
  return found == cable_by_port_.end() ? nullptr : &cables_[found->second];
}

void TopologyBuilder::connect(const CableRecord& cable) {
  const auto peer = by_id_.find(cable.peer_id);
  if (peer == by_id_.end()) {
    std::vector<std::string_view> ids;
    ids.reserve(topology_.nodes.size());
    for (const Node& node : topology_.nodes) {
      ids.push_back(node.id);
    }
    throw InputError(cable.origin, "cable to unknown node " + text::quote(cable.peer_id) +
                                       (cable.from_dump ? "; the file may be cut short"
                                                        : text::suggestion(cable.peer_id, ids)));
  }
  const PortRef near{cable.node, static_cast<PortNumber>(cable.port)};
  const PortRef far = checked_port(peer->second, cable.peer_port, cable.origin);
  if (near == far) {
    throw InputError(cable.origin, describe(near) + " is cabled to itself");
  }
  const CableRecord* echo = listing(far);
  if (const auto taken = topology_[far].peer; taken && *taken != near) {
    throw InputError(
        cable.origin,
        fmt::format(
            "{} is used twice; it is also cabled to {} at {}", describe(far), describe(*taken),
            listing(*taken) != nullptr ? listing(*taken)->origin.text() : echo->origin.text()));
  }
  if (echo != nullptr &&
      (echo->peer_id != topology_[near.node].id || echo->peer_port != cable.port)) {
    throw InputError(cable.origin,
                     fmt::format("the ends of a cable disagree: {} leads to {}, but {} cables "
                                 "that to port {} of {}",
                                 describe(near), describe(far), echo->origin.text(),
                                 echo->peer_port, text::quote(echo->peer_id)));
  }

  const CableRecord& other = echo != nullptr ? *echo : cable;
  const auto plug = [&](PortRef end, PortRef to, const CableRecord& own, const CableRecord& next) {
    port_at(end).peer = to;
    port_at(end).rate = {own.width.value_or(next.width.value_or(default_rate_.width)),
                         own.speed.value_or(next.speed.value_or(default_rate_.speed))};
  };
  plug(near, far, cable, other);
  plug(far, near, other, cable);
}

void TopologyBuilder::check_complete() const {
  if (topology_.nodes.empty()) {
    throw InputError(
        source_,
        "holds no nodes; expected the output of ibnetdiscover or iblinkinfo, an .lst file of "
        "ibdiagnet or OpenSM, or an ibsim net file");
  }
  const auto last = static_cast<NodeIndex>(topology_.nodes.size() - 1);
  if (cables_.empty()) {
    throw InputError(origins_.back(), "the file looks cut short: it ends without a single cable");
  }

  std::vector<const CableRecord*> one_ended;
  for (const CableRecord& cable : cables_) {
    const PortRef far = *topology_[cable.node].ports[cable.port].peer;
    if (!cable.from_dump || listing(far) != nullptr) {
      continue;
    }
    if (far.node == last && cables_.back().node != last) {
      throw InputError(origins_.back(),
                       fmt::format("the file looks cut short: nothing follows for {}, which has a "
                                   "cable at {}",
                                   describe(far), cable.origin.text()));
    }
    one_ended.push_back(&cable);
  }
  if (!one_ended.empty()) {
    warn(warnings_, one_ended.front()->origin,
         fmt::format("this cable is listed at one end only ({} in all); they are kept, but the "
                     "dump may be incomplete",
                     one_ended.size()));
  }

  std::size_t end_ports = 0;
  for (std::size_t i = 0; i < topology_.nodes.size(); ++i) {
    const Node& node = topology_.nodes[i];
    end_ports += node.is_switch() ? 1 : std::ranges::count_if(node.ports, [](const Port& port) {
      return port.peer.has_value();
    });
    if (end_ports > kMaxEndPorts) {
      throw InputError(origins_[i], too_many_end_ports());
    }
  }
}

void TopologyBuilder::fill_guids() {
  GuidPool pool;
  for (const auto& [guid, node] : by_node_guid_) {
    pool.reserve(guid);
  }
  for (const auto& [guid, port] : by_port_guid_) {
    pool.reserve(guid);
  }
  std::uint64_t next_adapter = kFirstAdapterGuid;
  std::uint64_t next_switch = kFirstSwitchGuid;
  for (Node& node : topology_.nodes) {
    if (node.guid == Guid{}) {
      node.guid = pool.take_next(node.is_switch() ? next_switch : next_adapter);
    }
    if (node.system_guid == Guid{}) {
      node.system_guid = node.guid;
    }
    fill_port_guids(node, pool, by_port_guid_.contains(node.guid));
  }
}

// A free port can do what the node's fastest cabled one does.
void TopologyBuilder::fill_uncabled_rates() {
  for (Node& node : topology_.nodes) {
    std::optional<LinkRate> fastest;
    for (const Port& port : node.ports) {
      if (port.peer && (!fastest || port.rate.data_rate() > fastest->data_rate())) {
        fastest = port.rate;
      }
    }
    for (Port& port : node.ports) {
      if (!port.peer) {
        port.rate = fastest.value_or(default_rate_);
      }
    }
  }
}

}  // namespace verbena::formats
