#include "verbena/host/driver/cm/groups.hpp"

#include <algorithm>
#include <utility>

#include "verbena/host/driver/cm/address.hpp"

namespace verbena::driver::cm {
namespace {

using wire::ConstBytes;
using wire::Method;
namespace record = wire::sa::member_record;
namespace component = record::component;

constexpr Picoseconds kTimeout = milliseconds(3'000);  // Linux's

}  // namespace

void Groups::join(MemberId member, Gid mgid, JoinState state, std::uint32_t qkey, Joined joined) {
  auto entry = std::ranges::find_if(memberships_, [&](const Membership& membership) {
    return mgid != Gid{} && record::kMgid.get(membership.record) == mgid &&
           record::kJoinState.get(membership.record) == state;
  });
  if (entry == memberships_.end()) {
    entry = memberships_.emplace(entry);
    record::kMgid.set(entry->record, mgid);
    record::kPortGid.set(entry->record, port_.gid());
    record::kJoinState.set(entry->record, state);
    record::kQKey.set(entry->record, qkey);
    record::kPKey.set(entry->record, port_.pkey());
  }
  entry->members.emplace(member, std::move(joined));
  advance(entry);
}

void Groups::leave(MemberId member) {
  for (auto entry = memberships_.begin(); entry != memberships_.end(); ++entry) {
    if (entry->members.erase(member) != 0) {
      return advance(entry);
    }
  }
}

// One question at a time, so that a leave and the next join cannot pass each other.
void Groups::advance(Entry entry) {
  if (entry->asking) {
    return;
  }
  if (entry->members.empty() && entry->granted) {
    ask_to_leave(entry);
  } else if (entry->members.empty()) {
    memberships_.erase(entry);
  } else if (!entry->granted) {
    ask_to_join(entry);
  } else {
    for (auto& [member, joined] : entry->members) {
      if (joined) {
        std::exchange(joined, {})(0, entry->record);
      }
    }
  }
}

// As in Linux, a new group is modelled on IPoIB's broadcast group, if there is one.
void Groups::ask_to_join(Entry entry) {
  MemberRecord query{};
  record::kMgid.set(query, broadcast_mgid(port_.pkey()));
  entry->asking = true;
  port_.ask_sa(Method::kGet, record::kId, component::kMgid, query, kTimeout,
               [this, entry](int error, ConstBytes model) {
                 if (error == 0) {
                   record::kSl.set(entry->record, record::kSl.get(model));
                   record::kFlowLabel.set(entry->record, record::kFlowLabel.get(model));
                   record::kTrafficClass.set(entry->record, record::kTrafficClass.get(model));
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
      const JoinState state = record::kJoinState.get(entry->record);
      std::ranges::copy(granted.first(record::kBytes), entry->record.begin());
      record::kJoinState.set(entry->record, state);
    } else {
      for (const auto& [member, joined] : std::exchange(entry->members, {})) {
        joined(error, entry->record);
      }
    }
    advance(entry);
  };
  port_.ask_sa(Method::kSet, record::kId, component::kToJoin | component::kToCreate, entry->record,
               kTimeout, answered);
}

void Groups::ask_to_leave(Entry entry) {
  entry->asking = true;
  port_.ask_sa(Method::kDelete, record::kId, component::kToJoin, entry->record, kTimeout,
               [this, entry](int /*error*/, ConstBytes /*record*/) {
                 entry->asking = false;
                 entry->granted = false;
                 advance(entry);
               });
}

}  // namespace verbena::driver::cm
