#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "verbena/firmware/wire/sa.hpp"
#include "verbena/host/sm/configuration.hpp"
#include "verbena/host/sm/link_limits.hpp"
#include "verbena/host/sm/subnet_manager.hpp"
#include "verbena/host/sm/warning_log.hpp"

namespace verbena::sm {

using MemberRecord = std::array<std::uint8_t, wire::sa::member_record::kBytes>;
using JoinStates = std::uint8_t;  // bits of JoinState

// The states that create a group and keep it alive.
inline constexpr JoinStates kFullStates =
    raw(JoinState::kFullMember) | raw(JoinState::kSendOnlyFullMember);

// The exponent of the time that a packet may spend in the subnet: about a second.
inline constexpr std::uint8_t kPacketLifetime = 18;

struct Group {
  MemberRecord record{};  // what all members share
  std::map<Guid, JoinStates> joined;
  std::optional<MulticastGroup> fixed;  // from add_group: these neither leave nor are dropped
  bool well_known = false;              // from the partitions file: it lasts without members

  // A record for a group of which nothing is asked.
  static MemberRecord default_record();

  Lid lid() const { return wire::sa::member_record::kMlid.get(record); }
  PKey pkey() const { return wire::sa::member_record::kPKey.get(record); }
  LinkLimits limits() const;
  void set_limits(LinkLimits limits);
  std::map<Guid, JoinStates> members() const;
};

struct GroupEvent {
  Gid mgid;
  PKey pkey{};
  bool created = false;  // or else it has ended
};

// A subnet's multicast groups and their LIDs.
class Groups {
 public:
  // Until a sweep has read the switches' own.
  static constexpr unsigned kDefaultCapacity = 4096;

  // Gives the group the lowest free LID, and an MGID if it has none. Null if no LID is left.
  const Group* create(Group group);
  // Those that the partitions file gives to partitions with members.
  void create_for_partitions(const SubnetPolicy& policy, WarningLog& warnings);
  void join(Lid group, Guid port, JoinStates states);
  // A group ends when its last full member leaves.
  void leave(Lid group, Guid port, JoinStates states);
  // Drops the members that have left the subnet, and learns what its switches and links allow.
  void adapt_to(const Configuration& configuration);

  const Group* find(Gid mgid) const;
  const std::map<Lid, Group>& all() const { return groups_; }

  // How many LIDs the switches must cover. It never shrinks, so freed ones get cleared.
  unsigned lids_used() const { return lids_used_; }
  // Empty for a free LID.
  MulticastGroup ports_of(Lid group) const;
  // The LIDs whose members have changed since the last call.
  std::set<Lid> take_changed() { return std::exchange(changed_, {}); }
  // Since the last call.
  std::vector<GroupEvent> take_events() { return std::exchange(events_, {}); }

 private:
  std::optional<Lid> take_free_lid();

  std::map<Lid, Group> groups_;
  std::map<Gid, Lid> lids_;
  std::set<Lid> freed_;
  std::set<Lid> changed_;
  std::vector<GroupEvent> events_;
  unsigned lids_used_ = 0;
  unsigned capacity_ = kDefaultCapacity;
  std::uint64_t mgids_assigned_ = 0;
};

}  // namespace verbena::sm
