#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "verbena/cosim/analysis/audit/faults.hpp"
#include "verbena/cosim/analysis/audit/typical.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::audit {
namespace {

// A switch's links towards the hosts below it, and those towards the rest of the fabric.
struct Member {
  NodeIndex node{};
  std::vector<PortRef> down;
  std::vector<PortRef> up;
  bool hangs_from_peers = false;  // it has no up-links, so `up` has its links within the tier
  // Down over up. It takes every up-link for as fast as the fastest: a slow one is another fault.
  double oversubscription = 0;
};

class TierCheck {
 public:
  TierCheck(const Tiers& tiers, unsigned tier)
      : topology_(tiers.topology()), has_hosts_(tier == 0), is_flat_(tiers.all().size() == 1) {
    for (const NodeIndex node : tiers.all()[tier]) {
      Member member{node, tiers.ports(node, has_hosts_ ? Direction::kToHost : Direction::kDown),
                    tiers.ports(node, Direction::kUp)};
      if (member.up.empty() && has_hosts_) {
        member.up = tiers.ports(node, Direction::kSideways);
        member.hangs_from_peers = !is_flat_;
      }
      if (!member.up.empty()) {
        const auto gbps = [this](PortRef port) { return gbps_of(topology_, port); };
        double down = 0;
        for (const PortRef port : member.down) {
          down += gbps(port);
        }
        member.oversubscription = down / gbps(std::ranges::max(member.up, {}, gbps)) /
                                  static_cast<double>(member.up.size());
        members_.push_back(std::move(member));
      }
    }
    std::ranges::stable_sort(members_, std::greater(), &Member::oversubscription);
  }

  void add_faults(Faults& faults) {
    std::vector<Member> cabled_up = members_;
    std::erase_if(cabled_up, [](const Member& member) { return member.hangs_from_peers; });
    if (cabled_up.empty()) {
      return;
    }
    const auto usual = commonest_of(cabled_up, [](const Member& one) { return one.up.size(); });
    usual_links_ = usual.value;
    usual_oversubscription_ =
        median_of(cabled_up, [](const Member& one) { return one.oversubscription; });
    // The ends of a chain and the edges of a mesh have fewer cables by design.
    const bool has_norm = is_flat_ ? usual.value >= 3 && usual.count * 4 >= cabled_up.size() * 3
                                   : usual.count * 2 >= cabled_up.size();
    std::vector<Member> lacking;
    std::vector<Member> crowded;
    for (const Member& member : members_) {
      if (has_norm && lacks_links(member)) {
        lacking.push_back(member);
      } else if (has_hosts_ && !is_flat_ &&
                 member.oversubscription > 1.25 * std::max(1.0, usual_oversubscription_)) {
        crowded.push_back(member);
      }
    }
    if (!lacking.empty()) {
      faults.push_back(describe_lacking(lacking));
    }
    if (!crowded.empty()) {
      faults.push_back(describe_crowded(crowded));
    }
  }

 private:
  // A much smaller switch, with hosts in proportion, lacks nothing.
  bool lacks_links(const Member& member) const {
    const bool is_smaller = member.up.size() * 4 <= usual_links_ * 3 &&
                            member.oversubscription <= usual_oversubscription_;
    return !member.hangs_from_peers && member.up.size() < usual_links_ && !is_smaller;
  }

  std::map<NodeIndex, unsigned> cables_by_neighbour(const Member& member) const {
    std::map<NodeIndex, unsigned> cables;
    for (const PortRef port : member.up) {
      ++cables[topology_[port].peer->node];
    }
    return cables;
  }

  // The switches that it lacks cables to, if a complete peer has all of its cables and those too.
  std::string absent_cables(const Member& member) const {
    const std::map<NodeIndex, unsigned> own = cables_by_neighbour(member);
    for (const Member& peer : members_) {
      std::map<NodeIndex, unsigned> cables = cables_by_neighbour(peer);
      const auto is_covered = [&](const auto& to) { return cables[to.first] >= to.second; };
      if (is_flat_ || peer.up.size() != usual_links_ || !std::ranges::all_of(own, is_covered)) {
        continue;
      }
      std::vector<std::string> absent;
      for (const auto& [to, count] : cables) {
        if (const unsigned lack = count - (own.contains(to) ? own.at(to) : 0); lack > 0) {
          absent.push_back(fmt::format("{} to {}", lack, topology_[to].name));
        }
      }
      return ", and lacks " + report::listed(absent);
    }
    return "";
  }

  std::string counts(const Member& member) const {
    return fmt::format("{} has {} for {}", topology_[member.node].name, member.up.size(),
                       report::counted(member.down.size(), has_hosts_ ? "host" : "down-link"));
  }

  static double share_of(double oversubscription) { return std::min(1.0, 1 / oversubscription); }

  std::string cost(const Member& worst) const {
    if (is_flat_) {
      return "The routes that would cross the missing cables must take longer ways.";
    }
    if (worst.oversubscription <= 1) {
      return "The other up-links still match the hosts' rate, but fixed routes share them less "
             "evenly.";
    }
    return fmt::format(
        "When all hosts below {} send or receive beyond it, each gets at most {} of its link, "
        "against {} below a typical peer.",
        topology_[worst.node].name, report::percent(share_of(worst.oversubscription)),
        report::percent(share_of(usual_oversubscription_)));
  }

  std::string subject(std::size_t count) const {
    return has_hosts_ && !is_flat_ ? report::counted(count, "leaf", "leaves")
                                   : report::counted(count, "switch", "switches");
  }

  Fault fault_of(const std::vector<Member>& members, report::Finding finding,
                 std::string cause) const {
    std::vector<PortRef> bottlenecks;
    for (const Member& member : members) {
      finding.ports.insert(finding.ports.end(), member.up.begin(), member.up.end());
      if (member.oversubscription > 1 || is_flat_) {
        bottlenecks.insert(bottlenecks.end(), member.up.begin(), member.up.end());
      }
    }
    return {std::move(finding), std::move(cause), with_far_ends(topology_, std::move(bottlenecks))};
  }

  Fault describe_lacking(const std::vector<Member>& members) const {
    constexpr std::size_t kMostDetailed = 3;
    std::vector<std::string> items;
    items.reserve(members.size());
    for (const Member& member : members) {
      items.push_back(counts(member) + (items.size() < kMostDetailed ? absent_cables(member) : ""));
    }
    const bool is_one = members.size() == 1;
    const char* links = is_flat_ ? "cables to other switches" : "up-links";
    return fault_of(
        members,
        {.kind = "missing-uplink",
         .text = fmt::format("{} {} {}, of which most have {}{}: {}. {}", subject(members.size()),
                             is_one ? "lacks" : "lack", links, usual_links_,
                             is_one ? "" : ". The worst first", itemised(items),
                             cost(members.front()))},
        fmt::format("the lack of {} at {}", links,
                    is_one ? topology_[members.front().node].name : subject(members.size())));
  }

  Fault describe_crowded(const std::vector<Member>& members) const {
    std::vector<std::string> items;
    items.reserve(members.size());
    for (const Member& member : members) {
      items.push_back(fmt::format("{}, or {:.1f}:1", counts(member), member.oversubscription));
    }
    return fault_of(
        members,
        {.kind = "uneven-oversubscription",
         .text = fmt::format("{} {} fewer up-links for each host than the typical {:.1f}:1: {}. {}",
                             subject(members.size()), members.size() == 1 ? "has" : "have",
                             usual_oversubscription_, itemised(items), cost(members.front()))},
        "the oversubscription of " + subject(members.size()));
  }

  const Topology& topology_;
  bool has_hosts_;
  bool is_flat_;
  std::vector<Member> members_;  // the most oversubscribed first
  std::size_t usual_links_ = 0;
  double usual_oversubscription_ = 0;
};

}  // namespace

Faults find_thin_uplinks(const Tiers& tiers) {
  Faults faults;
  for (unsigned tier = 0; tier < tiers.all().size(); ++tier) {
    TierCheck(tiers, tier).add_faults(faults);
  }
  return faults;
}

}  // namespace verbena::audit
