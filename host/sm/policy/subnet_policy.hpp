#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "verbena/host/sm/options.hpp"
#include "verbena/host/sm/policy/memberships.hpp"
#include "verbena/host/sm/policy/port_groups.hpp"
#include "verbena/host/sm/policy/qos_policy.hpp"
#include "verbena/host/sm/subnet.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::sm {

// What a path query gives that bears on its service.
struct PathRequest {
  PortRef source;  // both are end ports
  PortRef destination;
  std::optional<std::uint64_t> service_id;
  std::optional<std::uint16_t> qos_class;
  std::optional<PKey> pkey;
  std::optional<Sl> sl;
};

enum class Criterion : std::uint8_t { kSource, kDestination, kQosClass, kServiceId, kPKey };

// What a request is granted, if its route allows: the level limits that route's MTU and rate, and
// there is no path if a hop maps `sl` to VL15.
struct PathService {
  enum class Refusal : std::uint8_t {
    kNoSharedPartition,
    kPKeyNotShared,       // the request's
    kPKeyNotInLevel,      // the request's
    kLevelPKeyNotShared,  // none of the level's
    kOtherSl              // the level's is not the request's
  };

  const MatchRule* rule = nullptr;  // null if none matched
  const QosLevel* level = nullptr;  // null without a policy
  Sl sl{};
  PKey pkey = kDefaultPKey;
  std::optional<Refusal> refusal;
};

// What a manager's options, QoS policy and partitions mean on one subnet. It sends nothing, and
// needs only the nodes' types, descriptions, GUIDs and cables, and the manager's port.
class SubnetPolicy {
 public:
  // `subnet` must outlive it.
  SubnetPolicy(const Subnet& subnet, const Options& options);
  SubnetPolicy(const SubnetPolicy&) = delete;
  SubnetPolicy& operator=(const SubnetPolicy&) = delete;

  // Of names that match nothing, tables that overflow, and dropped().
  const Warnings& warnings() const { return warnings_; }
  // What makes OpenSM drop rules and levels on this subnet. They then have no effect here either.
  const std::optional<Stated<std::string>>& dropped() const { return dropped_; }

  // Empty if there is none.
  const QosPolicy& policy() const { return *policy_; }
  // Null if there are none.
  const Partitions* partitions() const { return partitions_.get(); }
  const Memberships& memberships() const { return memberships_; }
  const PortGroups& groups() const { return groups_; }

  // The first criterion of `rule` that does not hold, if any.
  std::optional<Criterion> mismatch(const MatchRule& rule, const PathRequest& request) const;
  PathService service(const PathRequest& request) const;

  // The scopes that select a port, or a pair, in the order of the file: the last one wins.
  // An end node's one table has the input 0.
  std::vector<const VlarbScope*> vlarb_scopes(PortRef port) const;
  std::vector<const Sl2VlScope*> sl2vl_scopes(PortRef output, PortNumber input) const;
  // False if no scope selects any port of the node.
  bool may_have_scopes(NodeIndex node) const;
  // As the same port of `then` had under the same policy. A new cable or description can alter it.
  bool has_same_scopes(PortRef port, const SubnetPolicy& earlier, NodeIndex then) const;

  // Without QoS, ports keep their own tables and the next two may not be called.
  bool has_qos() const { return qos_.has_value(); }
  // The options with the scopes on top. VLs are not yet folded into the link's: see fold_vl().
  // The result's own `sl2vl` is that of the options alone.
  PortQos arbitration(PortRef port) const;
  const Sl2VlTable& sl2vl(PortRef output, PortNumber input) const;

 private:
  std::optional<Stated<std::string>> find_unusable_ipoib() const;
  void index_scopes();
  void choose_pkey(const PathRequest& request, PathService& service) const;
  const PortQos& options_of(PortRef port) const;

  const Subnet& subnet_;
  std::optional<QosOptions> qos_;
  std::shared_ptr<const QosPolicy> policy_;
  std::shared_ptr<const Partitions> partitions_;
  Warnings warnings_;
  Memberships memberships_;
  PortGroups groups_;
  std::optional<Stated<std::string>> dropped_;
  // By node: the scopes that may select one of its ports.
  std::vector<std::vector<const VlarbScope*>> vlarb_by_node_;
  std::vector<std::vector<const Sl2VlScope*>> sl2vl_by_node_;
};

const PortQos& qos_of(const QosOptions& options, const Node& node, PortNumber port);

// As in OpenSM, a VL that the link lacks loses its upper bits: of four VLs, VL6 becomes VL2. In an
// SL-to-VL table VL15 is not folded, since it means "drop".
Vl fold_vl(Vl vl, VlCount operational);

}  // namespace verbena::sm
