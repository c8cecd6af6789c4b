#include "verbena/host/driver/cm/groups.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "verbena/host/driver/cm/address.hpp"

namespace verbena::driver::cm {
namespace {

using wire::ConstBytes;
using wire::Method;
namespace member_record = wire::sa::member_record;

constexpr Picoseconds kTimeout = milliseconds(3'000);  // Linux's

}  // namespace

void Groups::join(MemberId member, Gid mgid, JoinState state, std::uint32_t qkey, Joined joined) {
  auto entry = std::ranges::find_if(memberships_, [&](const Membership& membership) {
    return mgid != Gid{} && member_record::kMgid.get(membership.record) == mgid &&
           member_record::kJoinState.get(membership.record) == state;
  });
  if (entry == memberships_.end()) {
    entry = memberships_.emplace(entry);
    member_record::kMgid.set(entry->record, mgid);
    member_record::kPortGid.set(entry->record, port_.gid());
    member_record::kJoinState.set(entry->record, state);
    member_record::kQKey.set(entry->record, qkey);
    member_record::kPKey.set(entry->record, port_.pkey());
  }
  entry->members.emplace(member, Member{std::move(joined)});
  advance(entry);
}

void Groups::leave(MemberId member) {
  for (auto entry = memberships_.begin(); entry != memberships_.end(); ++entry) {
    if (entry->members.erase(member) != 0) {
      return advance(entry);
    }
  }
}

void Groups::port_changed() {
  for (auto entry = memberships_.begin(); entry != memberships_.end();) {
    advance(entry++);
  }
}

// One question at a time, so that a leave and the next join cannot pass each other.
void Groups::advance(Entry entry) {
  if (entry->asking) {
    return;
  }
  if (entry->granted && entry->registration != port_.registration()) {
    entry->granted = false;
    std::erase_if(entry->members, [&](const auto& member) {
      if (member.second.told) {
        member.second.joined(ENETRESET, entry->record);
      }
      return member.second.told;
    });
  }
  if (entry->members.empty() && entry->granted) {
    ask_to_leave(entry);
  } else if (entry->members.empty()) {
    memberships_.erase(entry);
  } else if (!entry->granted) {
    ask_to_join(entry);
  } else {
    for (auto& [id, member] : entry->members) {
      if (!std::exchange(member.told, true)) {
        member.joined(0, entry->record);
      }
    }
  }
}

// As in Linux, a new group is modelled on IPoIB's broadcast group, if there is one.
void Groups::ask_to_join(Entry entry) {
  MemberRecord query{};
  member_record::kMgid.set(query, broadcast_mgid(port_.pkey()));
  entry->asking = true;
  port_.ask_sa(
      Method::kGet, member_record::kId, member_record::component::kMgid, query, kTimeout,
      [this, entry](int error, ConstBytes model) {
        if (error == 0) {
          member_record::kSl.set(entry->record, member_record::kSl.get(model));
          member_record::kFlowLabel.set(entry->record, member_record::kFlowLabel.get(model));
          member_record::kTrafficClass.set(entry->record, member_record::kTrafficClass.get(model));
        }
        send_join(entry);
      });
}

void Groups::send_join(Entry entry) {
  const auto answered = [this, entry](int error, ConstBytes granted) {
    entry->asking = false;
    entry->granted = error == 0;
    if (entry->granted) {
      // The answer has all of the port's join states, of which this entry is one.
      const JoinState state = member_record::kJoinState.get(entry->record);
      std::ranges::copy(granted.first(member_record::kBytes), entry->record.begin());
      member_record::kJoinState.set(entry->record, state);
    }
    if (error != 0) {
      for (const auto& [id, member] : std::exchange(entry->members, {})) {
        member.joined(error, entry->record);
      }
    }
    advance(entry);
  };
  entry->asking = true;
  entry->registration = port_.registration();
  port_.ask_sa(Method::kSet, member_record::kId,
               member_record::component::kToJoin | member_record::component::kToCreate,
               entry->record, kTimeout, answered);
}

void Groups::ask_to_leave(Entry entry) {
  entry->asking = true;
  port_.ask_sa(Method::kDelete, member_record::kId, member_record::component::kToJoin,
               entry->record, kTimeout, [this, entry](int /*error*/, ConstBytes /*record*/) {
                 entry->asking = false;
                 entry->granted = false;
                 advance(entry);
               });
}

}  // namespace verbena::driver::cm
