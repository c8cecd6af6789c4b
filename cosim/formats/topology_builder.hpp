#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::formats {

// What a source says of a node. Numbers are as written; the builder checks them.
struct NodeRecord {
  Origin origin;
  NodeType type = NodeType::kAdapter;
  std::string id;
  std::uint64_t port_count = 0;
  std::string description;
  Guid guid{};  // 0 for any GUID that is not given
  Guid system_guid{};
  std::optional<std::uint32_t> vendor_id;
  std::optional<std::uint16_t> device_id;
  bool enhanced_port0 = false;
};

// What a source says of a port that has a LID: a switch's port 0, or any port of another node.
struct PortAddress {
  Guid guid{};
  std::uint64_t lid = 0;
  std::uint64_t lmc = 0;
};

// What a source says of a cable at one of its ends.
struct CableRecord {
  Origin origin;
  NodeIndex node{};
  std::uint64_t port = 0;
  std::string peer_id;
  std::uint64_t peer_port = 0;
  std::optional<LinkWidth> width;
  std::optional<LaneSpeed> speed;
  bool from_dump = false;  // then the other end should list it too
};

// The id that ibnetdiscover gives a node, such as "S-0002c90300001000", and the way back.
std::string dump_id(NodeType type, Guid guid);
std::optional<Guid> guid_of_dump_id(std::string_view id);

// Sets `Node::name` and the servers from the nodes' descriptions.
void derive_names_and_servers(Topology& topology);

// Checks what a reader or generator found, and fills in what it left out. Throws InputError.
class TopologyBuilder {
 public:
  static constexpr std::size_t kMaxEndPorts = raw(kLastUnicastLid);

  // `source` is the input as a whole; `default_rate` is for links whose ends give none.
  TopologyBuilder(Origin source, LinkRate default_rate, Warnings& warnings);

  NodeIndex add_node(NodeRecord record);
  void set_address(NodeIndex node, std::uint64_t port, const PortAddress& address,
                   const Origin& origin);
  // The peer may be added later.
  void add_cable(CableRecord record);
  Topology finish() &&;

 private:
  PortRef checked_port(NodeIndex node, std::uint64_t port, const Origin& origin) const;
  Port& port_at(PortRef ref);
  std::string describe(PortRef ref) const;
  const CableRecord* listing(PortRef ref) const;
  void claim_lids(PortRef ref, const PortAddress& address, const Origin& origin);
  void connect(const CableRecord& cable);
  void check_complete() const;
  void fill_guids();
  void fill_uncabled_rates();

  Origin source_;
  LinkRate default_rate_;
  Warnings& warnings_;
  Topology topology_;
  std::vector<Origin> origins_;  // by node
  std::vector<CableRecord> cables_;
  std::unordered_map<std::string, NodeIndex> by_id_;
  std::unordered_map<Guid, NodeIndex> by_node_guid_;
  std::unordered_map<Guid, PortRef> by_port_guid_;
  std::unordered_map<Lid, PortRef> by_lid_;
  std::unordered_map<std::uint32_t, std::size_t> cable_by_port_;
};

}  // namespace verbena::formats
