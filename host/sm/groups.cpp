#include "verbena/host/sm/groups.hpp"

#include <algorithm>

#include "verbena/host/sm/sa_client.hpp"

namespace verbena::sm {
namespace {

namespace member = wire::sa::member_record;

constexpr JoinStates kReceivingStates = raw(JoinState::kFullMember) | raw(JoinState::kNonMember);
constexpr unsigned kMulticastLids = raw(kPermissiveLid) - raw(kFirstMulticastLid);
constexpr std::uint32_t kLinkLocalScope = 2;
constexpr unsigned kScopeShift = 48;

// Transient, with the signature of an MGID that the administrator chose.
constexpr std::uint64_t kAssignedPrefix = 0xFF10'A01B'FE80'0000;

unsigned smallest_table(const Subnet& subnet) {
  std::optional<unsigned> smallest;
  for (const Node& node : subnet.nodes) {
    if (const unsigned capacity = wire::switch_info::kMulticastFdbCap.get(node.switch_info)) {
      smallest = std::min(smallest.value_or(kMulticastLids), capacity);
    }
  }
  return smallest.value_or(Groups::kDefaultCapacity);
}

}  // namespace

MemberRecord Group::default_record() {
  MemberRecord record{};
  member::kQKey.set(record, kGroupQKey);
  member::kPKey.set(record, kDefaultPKey);
  member::kScope.set(record, kLinkLocalScope);
  member::kMtu.set_exactly(record, Mtu::k256);
  member::kRate.set_exactly(record, Rate::k2point5);
  member::kLifetime.set_exactly(record, kPacketLifetime);
  return record;
}

LinkLimits Group::limits() const {
  return {member::kMtu.value.get(record), member::kRate.value.get(record)};
}

void Group::set_limits(LinkLimits limits) {
  member::kMtu.set_exactly(record, limits.mtu);
  member::kRate.set_exactly(record, limits.rate);
}

std::map<Guid, JoinStates> Group::members() const {
  std::map<Guid, JoinStates> all = joined;
  if (fixed) {
    for (const Guid port : fixed->receivers) {
      all[port] |= raw(JoinState::kFullMember);
    }
    for (const Guid port : fixed->senders) {
      all[port] |= raw(JoinState::kSendOnlyFullMember);
    }
  }
  return all;
}

const Group* Groups::create(Group group) {
  const std::optional<Lid> lid = take_free_lid();
  if (!lid) {
    return nullptr;
  }
  Gid mgid = member::kMgid.get(group.record);
  while (mgid == Gid{} || lids_.contains(mgid)) {
    mgid = {kAssignedPrefix | std::uint64_t{member::kScope.get(group.record)} << kScopeShift,
            Guid{++mgids_assigned_}};
  }
  member::kMgid.set(group.record, mgid);
  member::kScope.set(group.record, static_cast<std::uint32_t>(mgid.prefix >> kScopeShift));
  member::kMlid.set(group.record, *lid);
  lids_[mgid] = *lid;
  changed_.insert(*lid);
  events_.push_back({mgid, group.pkey(), true});
  return &(groups_[*lid] = std::move(group));
}

void Groups::create_for_partitions(const SubnetPolicy& policy, WarningLog& warnings) {
  if (policy.partitions() == nullptr) {
    return;
  }
  for (const auto& [key, members] : policy.memberships().members()) {
    for (const PartitionGroup& wanted : policy.partitions()->by_pkey.at(key).groups) {
      Group group{.record = Group::default_record(), .well_known = true};
      const bool is_local = (wanted.mgid.prefix >> kScopeShift & 0xF) == kLinkLocalScope;
      group.set_limits({wanted.mtu, wanted.rate});
      member::kMgid.set(group.record, wanted.mgid);
      member::kPKey.set(group.record, as_full(key));
      member::kQKey.set(group.record, wanted.qkey);
      member::kSl.set(group.record, policy.has_qos() ? wanted.sl : Sl{});
      member::kTrafficClass.set(group.record, wanted.traffic_class);
      member::kFlowLabel.set(group.record, wanted.flow_label);
      member::kHopLimit.set(group.record, is_local ? 0 : UINT8_MAX);
      if (find(wanted.mgid) == nullptr && create(std::move(group)) == nullptr) {
        warnings.add(wanted.origin.text() + ": the switches have no room for this group");
      }
    }
  }
}

void Groups::join(Lid group, Guid port, JoinStates states) {
  groups_.at(group).joined[port] |= states;
  changed_.insert(group);
}

void Groups::leave(Lid group, Guid port, JoinStates states) {
  Group& left = groups_.at(group);
  JoinStates& held = left.joined[port];
  held &= static_cast<JoinStates>(~states);
  if (held == 0) {
    left.joined.erase(port);
  }
  changed_.insert(group);
  const auto keeps_it = [](const auto& entry) { return (entry.second & kFullStates) != 0; };
  if (!left.fixed && !left.well_known && std::ranges::none_of(left.joined, keeps_it)) {
    events_.push_back({member::kMgid.get(left.record), left.pkey(), false});
    lids_.erase(member::kMgid.get(left.record));
    groups_.erase(group);
    freed_.insert(group);
  }
}

void Groups::adapt_to(const Configuration& configuration) {
  capacity_ = smallest_table(configuration.subnet);
  if (groups_.empty()) {
    return;
  }
  const LinkLimits everywhere = LinkLimits::of(configuration.subnet);
  std::vector<std::pair<Lid, Guid>> gone;
  for (auto& [lid, group] : groups_) {
    if (group.fixed) {
      group.set_limits(everywhere);
    }
    for (const auto& [port, states] : group.joined) {
      if (!configuration.find(port)) {
        gone.emplace_back(lid, port);
      }
    }
  }
  for (const auto& [lid, port] : gone) {
    if (groups_.contains(lid)) {
      leave(lid, port, kFullStates | kReceivingStates | raw(JoinState::kSendOnlyNonMember));
    }
  }
}

const Group* Groups::find(Gid mgid) const {
  const auto found = lids_.find(mgid);
  return found == lids_.end() ? nullptr : &groups_.at(found->second);
}

MulticastGroup Groups::ports_of(Lid group) const {
  const auto found = groups_.find(group);
  if (found == groups_.end()) {
    return {};
  }
  MulticastGroup ports = found->second.fixed.value_or(MulticastGroup{});
  for (const auto& [port, states] : found->second.joined) {
    ((states & kReceivingStates) != 0 ? ports.receivers : ports.senders).push_back(port);
  }
  return ports;
}

std::optional<Lid> Groups::take_free_lid() {
  const Lid lid = freed_.empty() ? multicast_lid(lids_used_) : *freed_.begin();
  if (lid >= multicast_lid(capacity_)) {
    return std::nullopt;
  }
  if (freed_.erase(lid) == 0) {
    ++lids_used_;
  }
  return lid;
}

}  // namespace verbena::sm
