#include "verbena/host/sm/sa/member_records.hpp"

#include <utility>

namespace verbena::sm {
namespace {

namespace sa = wire::sa;
namespace member = sa::member_record;
namespace component = member::component;

constexpr std::array<std::uint16_t, 17> kLayout{128, 128, 32, 16, 2,  6, 8, 16, 2,
                                                6,   2,   6,  4,  20, 8, 4, 4};

// The components that describe a group and must simply be equal.
constexpr ComponentMask kPlainComponents =
    component::kMgid | component::kQKey | component::kMlid | component::kTrafficClass |
    component::kSl | component::kFlowLabel | component::kHopLimit | component::kScope;

// IPoIB only ever joins its broadcast group, and expects to find it there.
constexpr Gid kIpoibBroadcast{0xFF12'401B'FFFF'0000, Guid{0xFFFF'FFFF}};
constexpr LinkLimits kIpoibLimits{Mtu::k2048, Rate::k10};

// As in OpenSM: IPoIB's MGIDs pass, and others may have no reserved flag, nor look like one that
// the administrator has assigned on this subnet.
bool may_name_group(Gid mgid) {
  constexpr std::uint64_t kReservedFlags = 0xE;
  constexpr std::uint64_t kLinkLocal = 2;
  constexpr std::uint64_t kIpv4 = 0x401B;
  constexpr std::uint64_t kIpv6 = 0x601B;
  constexpr std::uint64_t kAssigned = 0xA01B;
  const std::uint64_t flags = mgid.prefix >> 52 & 0xF;
  const std::uint64_t scope = mgid.prefix >> 48 & 0xF;
  const std::uint64_t signature = mgid.prefix >> 32 & 0xFFFF;
  return mgid.is_multicast() &&
         (signature == kIpv4 || signature == kIpv6 ||
          ((flags & kReservedFlags) == 0 && (signature != kAssigned || scope != kLinkLocal)));
}

PKey pkey_wanted(const Query& query, PKey otherwise) {
  return as_full(query.given(member::kPKey, component::kPKey).value_or(otherwise));
}

// Of the port itself, and of whoever asks on its behalf.
bool is_admitted(const Configuration& configuration, const Query& query, PortRef port, PKey key) {
  return configuration.policy().memberships().entry(port, key) &&
         configuration.shows(query.requester, port);
}

bool describes(const Query& query, const Matcher& plain, const Group& group) {
  const auto allows = [&](const auto& field) {
    const auto value = field.value.get(group.record);
    return query.select(field, value) == value;
  };
  return plain.matches(group.record) && pkey_wanted(query, group.pkey()) == group.pkey() &&
         allows(member::kMtu) && allows(member::kRate) && allows(member::kLifetime);
}

Matcher plain_matcher(const Query& query) {
  return {kLayout, query.record(), query.components() & kPlainComponents};
}

MemberRecord record_of(const Group& group, Guid port, JoinStates states) {
  MemberRecord record = group.record;
  member::kPortGid.set(record, {kDefaultSubnetPrefix, port});
  member::kJoinState.set(record, JoinState{states});
  return record;
}

// Where the query leaves a choice, a group takes what every link of the subnet can carry.
std::optional<Group> design_group(const Subnet& subnet, const Query& query, Gid mgid,
                                  LinkLimits creator) {
  LinkLimits everywhere = LinkLimits::of(subnet);
  everywhere.narrow_to(creator);
  if (mgid == kIpoibBroadcast) {
    everywhere.narrow_to(kIpoibLimits);
  }
  const auto choose = [&](const auto& field, auto preferred, auto limit) {
    const auto value = query.select(field, preferred);
    return value ? value : query.select(field, limit);
  };
  const auto mtu = choose(member::kMtu, everywhere.mtu, creator.mtu);
  const auto rate = choose(member::kRate, everywhere.rate, creator.rate);
  const auto lifetime = query.select(member::kLifetime, kPacketLifetime);
  if (!mtu || !rate || !lifetime) {
    return std::nullopt;
  }
  Group group{Group::default_record()};
  group.set_limits({*mtu, *rate});
  member::kMgid.set(group.record, mgid);
  member::kPKey.set(group.record, pkey_wanted(query, kDefaultPKey));
  member::kLifetime.set_exactly(group.record, *lifetime);
  query.echo(member::kQKey, component::kQKey, group.record);
  query.echo(member::kTrafficClass, component::kTrafficClass, group.record);
  query.echo(member::kSl, component::kSl, group.record);
  query.echo(member::kFlowLabel, component::kFlowLabel, group.record);
  query.echo(member::kHopLimit, component::kHopLimit, group.record);
  query.echo(member::kScope, component::kScope, group.record);
  return group;
}

// Null once it has failed the answer.
const Group* create_group(const Configuration& configuration, Groups& groups, const Query& query,
                          Gid mgid, LinkLimits creator, Answer& answer) {
  const bool may_create = (raw(member::kJoinState.get(query.record())) & kFullStates) != 0;
  std::optional<Group> design = design_group(configuration.subnet, query, mgid, creator);
  // A partitions file says itself which partitions have a broadcast group.
  const bool is_implied = mgid == kIpoibBroadcast && configuration.policy().partitions() == nullptr;
  if (!may_create || !design || (mgid != Gid{} && !may_name_group(mgid))) {
    answer.fail(sa::kInvalidRequest);
  } else if (!is_implied && !query.has(component::kToCreate)) {
    answer.fail(sa::kInsufficientComponents);
  } else if (const Group* group = groups.create(std::move(*design))) {
    return group;
  } else {
    answer.fail(sa::kNoResources);
  }
  return nullptr;
}

}  // namespace

void join_group(const Configuration& configuration, Groups& groups, const Query& query,
                Answer& answer) {
  if (!query.has(component::kPortGid | component::kJoinState)) {
    return answer.fail(sa::kInsufficientComponents);
  }
  const auto port = configuration.find(member::kPortGid.get(query.record()));
  if (!port) {
    return answer.fail(sa::kInvalidGid);
  }
  const JoinStates states = raw(member::kJoinState.get(query.record()));
  const LinkLimits limits = LinkLimits::of(configuration.subnet, *port);
  const Gid mgid = query.has(component::kMgid) ? member::kMgid.get(query.record()) : Gid{};
  const Group* group = groups.find(mgid);
  if (!is_admitted(configuration, query, *port,
                   group != nullptr ? group->pkey() : pkey_wanted(query, kDefaultPKey))) {
    return answer.fail(sa::kInvalidRequest);
  }
  if (group == nullptr) {
    group = create_group(configuration, groups, query, mgid, limits, answer);
  } else if (states == 0 || !describes(query, plain_matcher(query), *group) ||
             !limits.covers(group->limits())) {
    answer.fail(sa::kInvalidRequest);
  }
  if (group != nullptr && !answer.failed()) {
    const Guid guid = configuration.subnet[*port].guid;
    groups.join(group->lid(), guid, states);
    answer.add(record_of(*group, guid, group->joined.at(guid)));
  }
}

void leave_group(Groups& groups, const Query& query, Answer& answer) {
  if (!query.has(component::kToJoin)) {
    return answer.fail(sa::kInsufficientComponents);
  }
  const Group* group = groups.find(member::kMgid.get(query.record()));
  const Gid port = member::kPortGid.get(query.record());
  const JoinStates states = raw(member::kJoinState.get(query.record()));
  JoinStates held = 0;
  if (group != nullptr && port.prefix == kDefaultSubnetPrefix &&
      group->joined.contains(port.guid)) {
    held = group->joined.at(port.guid);
  }
  if (states == 0 || (states & ~held) != 0) {
    return answer.fail(sa::kInvalidRequest);
  }
  answer.add(record_of(*group, port.guid, static_cast<JoinStates>(held & ~states)));
  groups.leave(group->lid(), port.guid, states);
}

void find_members(const Configuration& configuration, const Groups& groups, const Query& query,
                  Answer& answer) {
  const ComponentMask of_member =
      query.components() & (component::kPortGid | component::kJoinState);
  const Matcher group_matcher = plain_matcher(query);
  const Matcher member_matcher(kLayout, query.record(), of_member);
  const auto asking = configuration.find(query.requester);
  for (const auto& [lid, group] : groups.all()) {
    if (answer.failed() || !describes(query, group_matcher, group) ||
        (asking && !configuration.policy().memberships().entry(*asking, group.pkey()))) {
      continue;
    }
    if (of_member == 0 && !query.is_trusted()) {
      answer.add(group.record);
      continue;
    }
    for (const auto& [port, states] : group.members()) {
      const MemberRecord record = record_of(group, port, states);
      if (configuration.find(port) && member_matcher.matches(record)) {
        answer.add(record);
      }
    }
  }
}

}  // namespace verbena::sm
