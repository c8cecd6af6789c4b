#pragma once

#include <list>

#include "verbena/host/driver/cm/local_port.hpp"

namespace verbena::driver::cm {

using MemberRecord = std::array<std::uint8_t, wire::sa::member_record::kBytes>;

// The host's multicast memberships. The SA knows only ports, so it hears of a group's first
// member here and of its last.
class Groups {
 public:
  enum class MemberId : std::uint32_t {};
  // Called with 0 or an errno, perhaps at once, and again with an errno if the membership is lost
  // later. It must not call back.
  using Joined = std::function<void(int error, const MemberRecord& record)>;

  explicit Groups(LocalPort& port) : port_(port) {}

  // With an MGID of 0 the SA makes a new group and names it.
  void join(MemberId member, Gid mgid, JoinState state, std::uint32_t qkey, Joined joined);
  void leave(MemberId member);
  // As in Linux, memberships are lost when the port goes down, its LID changes, or a subnet manager
  // sets ClientReregister. The SA may have forgotten them, so their members must join anew.
  void port_changed();

 private:
  struct Member {
    Joined joined;
    bool told = false;
  };
  struct Membership {
    MemberRecord record{};
    std::map<MemberId, Member> members;
    LocalPort::Registration registration;  // the port's, when the join was sent
    bool granted = false;
    bool asking = false;
  };
  using Entry = std::list<Membership>::iterator;

  void advance(Entry entry);
  void ask_to_join(Entry entry);
  void send_join(Entry entry);
  void ask_to_leave(Entry entry);

  LocalPort& port_;
  std::list<Membership> memberships_;
};

}  // namespace verbena::driver::cm
