#include "verbena/host/sm/sa/path_records.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace verbena::sm {
namespace {

namespace sa = wire::sa;
namespace path = sa::path_record;
namespace member = sa::member_record;

using PathRecord = std::array<std::uint8_t, path::kBytes>;

// Routes that fail a selector add nothing to the answer, so its size does not bound the work.
constexpr std::size_t kMaxRoutesTried = Answer::kMaxBytes / path::kBytes;

// An end port and those of its LIDs that the query allows.
struct End {
  PortRef port;
  Lid first_lid{};
  unsigned lids = 1;

  Lid lid(unsigned offset) const { return static_cast<Lid>(raw(first_lid) + offset % lids); }
};

// What a path is given, in one direction.
struct Grant {
  LinkLimits limits;
  std::uint8_t lifetime = kPacketLifetime;
  PKey pkey = kDefaultPKey;
  Sl sl{};
  std::optional<std::uint8_t> traffic_class;
};

// A level may name a rate of which the port has never heard. OpenSM then takes the next lower.
Rate known_to(const Port& port, Rate rate) {
  namespace info = wire::port_info;
  const std::uint32_t more =
      port.has_capability(info::kHasCapabilityMask2) ? info::kCapabilityMask2.get(port.info) : 0;
  if (rate == Rate::k28 && (more & info::kHasWidth2x) == 0) {
    return port.has_capability(info::kHasExtendedSpeeds) ? Rate::k25 : Rate::k20;
  }
  return rate == Rate::k50 && (more & (info::kHasWidth2x | info::kHasHdr)) == 0 ? Rate::k40 : rate;
}

// Follows the tables as a packet would. Nothing if it would not arrive.
std::optional<LinkLimits> trace(const Configuration& configuration, PortRef from, PortRef to,
                                Lid dlid, Sl sl) {
  const Subnet& subnet = configuration.subnet;
  const SubnetPolicy& policy = configuration.policy();
  const auto drops = [&](PortRef exit, PortNumber entry) {
    return policy.has_qos() && exit.port != kManagementPort &&
           policy.sl2vl(exit, entry)[raw(sl)] == kManagementVl;
  };
  if (from == to && drops(from, kManagementPort)) {
    return std::nullopt;
  }
  LinkLimits limits = LinkLimits::of(subnet, from);
  PortRef at = from;
  for (std::size_t hops = 0; at != to; ++hops) {
    const Node& node = subnet[at.node];
    PortRef exit = at;
    if (node.is_switch()) {
      exit.port = configuration.routes.unicast[raw(at.node)][dlid];
    }
    if (raw(exit.port) > node.port_count() || hops > subnet.nodes.size() ||
        (!node.is_switch() && hops != 0)) {
      return std::nullopt;
    }
    limits.narrow_to(LinkLimits::of(subnet, exit));
    if (exit == to) {
      break;
    }
    if (!subnet[exit].peer || subnet[exit].state() != PortState::kActive ||
        drops(exit, hops == 0 ? kManagementPort : at.port)) {
      return std::nullopt;
    }
    at = *subnet[exit].peer;
    limits.narrow_to(LinkLimits::of(subnet, at));
  }
  return limits;
}

class PathSearch {
 public:
  PathSearch(const Configuration& configuration, const Query& query, Answer& answer)
      : configuration_(configuration), query_(query), answer_(answer) {}

  void to_ports() {
    const std::vector<End> from = sources();
    const std::vector<End> to =
        ends(path::kDgid, path::component::kDgid, path::kDlid, path::component::kDlid);
    if (from.size() * to.size() > kMaxRoutesTried) {
      answer_.fail(query_.method() == wire::Method::kGet ? sa::kTooManyRecords : sa::kNoResources);
    }
    for (std::size_t pair = 0; pair < from.size() * to.size() && !answer_.failed(); ++pair) {
      between(from[pair / to.size()], to[pair % to.size()]);
    }
  }

  void to_group(const Group& group) {
    const Grant granted{
        .limits = group.limits(), .pkey = group.pkey(), .sl = member::kSl.get(group.record)};
    if (as_full(query_.given(path::kPKey, path::component::kPKey).value_or(granted.pkey)) !=
            granted.pkey ||
        query_.given(path::kSl, path::component::kSl).value_or(granted.sl) != granted.sl ||
        (query_.has(path::component::kDlid) && path::kDlid.get(query_.record()) != group.lid())) {
      return;
    }
    for (const End& from : sources()) {
      if (auto record = describe(granted);
          record && configuration_.policy().memberships().entry(from.port, granted.pkey)) {
        path::kSgid.set(*record, configuration_.gid_of(from.port));
        path::kSlid.set(*record, from.first_lid);
        path::kDgid.set(*record, member::kMgid.get(group.record));
        path::kDlid.set(*record, group.lid());
        path::kReversible.set(*record, true);
        answer_.add(*record);
      }
    }
  }

 private:
  std::vector<End> sources() {
    return ends(path::kSgid, path::component::kSgid, path::kSlid, path::component::kSlid);
  }

  std::vector<End> ends(wire::GidField gid_field, ComponentMask by_gid, wire::Field<Lid> lid_field,
                        ComponentMask by_lid) {
    const auto whole = [this](PortRef ref) {
      return End{ref, configuration_.subnet[ref].lid, configuration_.subnet[ref].lid_count()};
    };
    const Gid gid = gid_field.get(query_.record());
    const Lid lid = lid_field.get(query_.record());
    std::vector<End> found;
    if (query_.has(by_gid) && gid.prefix != kDefaultSubnetPrefix) {
      answer_.fail(sa::kInvalidGid);
    } else if (query_.has(by_lid)) {
      const auto port = configuration_.find(lid);
      if (port && (!query_.has(by_gid) || port == configuration_.find(gid))) {
        found.push_back({*port, lid});
      }
    } else if (!query_.has(by_gid)) {
      std::ranges::transform(configuration_.end_ports(), std::back_inserter(found), whole);
    } else if (const auto port = configuration_.find(gid)) {
      found.push_back(whole(*port));
    }
    std::erase_if(found, [this](const End& end) {
      return !configuration_.shows(query_.requester, end.port);
    });
    return found;
  }

  unsigned paths_wanted() const {
    if (query_.method() == wire::Method::kGet) {
      return 1;
    }
    return query_.has(path::component::kPathCount)
               ? std::max(path::kPathCount.get(query_.record()), 1U)
               : UINT32_MAX;
  }

  // LIDs at the same offset come first, as their routes overlap least.
  void between(const End& from, const End& to) {
    const unsigned longer = std::max(from.lids, to.lids);
    unsigned wanted = paths_wanted();
    for (unsigned pair = 0; pair < from.lids * to.lids && wanted != 0 && !answer_.failed();
         ++pair) {
      const unsigned shift = pair / longer;
      const bool shift_source = from.lids < to.lids;
      auto record = route(from.port, from.lid(pair + (shift_source ? shift : 0)), to.port,
                          to.lid(pair + (shift_source ? 0 : shift)));
      if (++routes_tried_ > kMaxRoutesTried) {
        answer_.fail(sa::kNoResources);
      } else if (record) {
        path::kPreference.set(*record, shift);
        answer_.add(*record);
        --wanted;
      }
    }
  }

  std::optional<Grant> grant(PortRef from, PortRef to, Lid dlid) const {
    namespace component = path::component;
    const PathService service = configuration_.policy().service(
        {from, to, query_.given(path::kServiceId, component::kServiceId),
         query_.given(path::kQosClass, component::kQosClass),
         query_.given(path::kPKey, component::kPKey), query_.given(path::kSl, component::kSl)});
    const auto limits =
        service.refusal ? std::nullopt : trace(configuration_, from, to, dlid, service.sl);
    if (!limits) {
      return std::nullopt;
    }
    Grant granted{.limits = *limits, .pkey = service.pkey, .sl = service.sl};
    if (const QosLevel* level = service.level) {
      granted.limits.narrow_to(
          {level->mtu_limit.value_or(limits->mtu), level->rate_limit.value_or(limits->rate)});
      granted.lifetime = level->packet_life.value_or(granted.lifetime);
      granted.traffic_class = level->traffic_class;
    }
    if (from == to) {
      granted.lifetime = 0;
    }
    return granted;
  }

  std::optional<PathRecord> route(PortRef from, Lid slid, PortRef to, Lid dlid) const {
    auto there = grant(from, to, dlid);
    const auto back = grant(to, from, slid);
    const bool must_reverse =
        query_.has(path::component::kReversible) && path::kReversible.get(query_.record());
    if (!there || (must_reverse && !back)) {
      return std::nullopt;
    }
    // Only the links of the way back count, not its level: a connection has one level.
    const auto links_back = back ? trace(configuration_, to, from, slid, back->sl) : std::nullopt;
    if (must_reverse && links_back) {
      there->limits.narrow_to(*links_back);
    }
    there->limits.rate = known_to(configuration_.subnet[from], there->limits.rate);
    if (back) {
      there->limits.rate = known_to(configuration_.subnet[to], there->limits.rate);
    }
    auto record = describe(*there);
    if (record) {
      const LinkLimits chosen{path::kMtu.value.get(*record), path::kRate.value.get(*record)};
      path::kSgid.set(*record, configuration_.gid_of(from));
      path::kDgid.set(*record, configuration_.gid_of(to));
      path::kSlid.set(*record, slid);
      path::kDlid.set(*record, dlid);
      path::kReversible.set(*record, links_back && links_back->covers(chosen));
    }
    return record;
  }

  // All but the addresses, if the query's selectors can be met.
  std::optional<PathRecord> describe(const Grant& granted) const {
    const auto mtu = query_.select(path::kMtu, granted.limits.mtu);
    const auto rate = query_.select(path::kRate, granted.limits.rate);
    const auto lifetime = query_.select(path::kLifetime, granted.lifetime);
    if (!mtu || !rate || !lifetime) {
      return std::nullopt;
    }
    PathRecord record{};
    path::kMtu.set_exactly(record, *mtu);
    path::kRate.set_exactly(record, *rate);
    path::kLifetime.set_exactly(record, *lifetime);
    path::kPKey.set(record, granted.pkey);
    path::kSl.set(record, granted.sl);
    query_.echo(path::kServiceId, path::component::kServiceId, record);
    query_.echo(path::kFlowLabel, path::component::kFlowLabel, record);
    query_.echo(path::kHopLimit, path::component::kHopLimit, record);
    query_.echo(path::kTrafficClass, path::component::kTrafficClass, record);
    if (granted.traffic_class) {
      path::kTrafficClass.set(record, *granted.traffic_class);
    }
    return record;
  }

  const Configuration& configuration_;
  const Query& query_;
  Answer& answer_;
  std::size_t routes_tried_ = 0;
};

}  // namespace

void find_paths(const Configuration& configuration, const Groups& groups, const Query& query,
                Answer& answer) {
  if (query.has(path::component::kRawTraffic) && path::kRawTraffic.get(query.record())) {
    return;
  }
  PathSearch search(configuration, query, answer);
  const Gid dgid = path::kDgid.get(query.record());
  if (query.has(path::component::kDgid) && dgid.is_multicast()) {
    if (const Group* group = groups.find(dgid)) {
      search.to_group(*group);
    }
  } else if (const auto group = groups.all().find(path::kDlid.get(query.record()));
             query.has(path::component::kDlid) && !query.has(path::component::kDgid) &&
             group != groups.all().end()) {
    search.to_group(group->second);
  } else {
    search.to_ports();
  }
}

}  // namespace verbena::sm
