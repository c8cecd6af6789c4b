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

// The partition and service level that a path is given.
struct Service {
  PKey pkey = kDefaultPKey;
  Sl sl{};
};

std::optional<Service> service_for(const Query& query, Service offered = {}) {
  if ((query.has(path::component::kPKey) &&
       !is_default_partition(path::kPKey.get(query.record()))) ||
      (query.has(path::component::kSl) && path::kSl.get(query.record()) != offered.sl)) {
    return std::nullopt;
  }
  return offered;
}

// Follows the tables as a packet would. Nothing if it would not arrive.
std::optional<LinkLimits> trace(const Configuration& configuration, PortRef from, PortRef to,
                                Lid dlid) {
  const Subnet& subnet = configuration.subnet;
  LinkLimits limits = LinkLimits::of(subnet, from);
  PortRef at = from;
  for (std::size_t hops = 0; at != to; ++hops) {
    const Node& node = subnet[at.node];
    PortRef exit = at;
    if (node.is_switch()) {
      exit.port = configuration.routes.unicast[raw(at.node)][raw(dlid)];
    }
    if (raw(exit.port) > node.port_count() || hops > subnet.nodes.size() ||
        (!node.is_switch() && hops != 0)) {
      return std::nullopt;
    }
    limits.narrow_to(LinkLimits::of(subnet, exit));
    if (exit == to) {
      break;
    }
    if (!subnet[exit].peer || subnet[exit].state() != PortState::kActive) {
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
    const auto service = service_for(query_, {kDefaultPKey, member::kSl.get(group.record)});
    if (!service ||
        (query_.has(path::component::kDlid) && path::kDlid.get(query_.record()) != group.lid())) {
      return;
    }
    for (const End& from : sources()) {
      if (auto record = describe(group.limits(), kPacketLifetime, *service)) {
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

  std::optional<PathRecord> route(PortRef from, Lid slid, PortRef to, Lid dlid) const {
    const auto service = service_for(query_);
    auto there = trace(configuration_, from, to, dlid);
    const auto back = trace(configuration_, to, from, slid);
    const bool must_reverse =
        query_.has(path::component::kReversible) && path::kReversible.get(query_.record());
    if (!service || !there || (must_reverse && !back)) {
      return std::nullopt;
    }
    if (must_reverse) {
      there->narrow_to(*back);
    }
    auto record = describe(*there, from == to ? 0 : kPacketLifetime, *service);
    if (record) {
      const LinkLimits chosen{path::kMtu.value.get(*record), path::kRate.value.get(*record)};
      path::kSgid.set(*record, configuration_.gid_of(from));
      path::kDgid.set(*record, configuration_.gid_of(to));
      path::kSlid.set(*record, slid);
      path::kDlid.set(*record, dlid);
      path::kReversible.set(*record, back && back->covers(chosen));
    }
    return record;
  }

  // All but the addresses, if the query's selectors can be met.
  std::optional<PathRecord> describe(LinkLimits limits, std::uint8_t longest_life,
                                     Service service) const {
    const auto mtu = query_.select(path::kMtu, limits.mtu);
    const auto rate = query_.select(path::kRate, limits.rate);
    const auto lifetime = query_.select(path::kLifetime, longest_life);
    if (!mtu || !rate || !lifetime) {
      return std::nullopt;
    }
    PathRecord record{};
    path::kMtu.set_exactly(record, *mtu);
    path::kRate.set_exactly(record, *rate);
    path::kLifetime.set_exactly(record, *lifetime);
    path::kPKey.set(record, service.pkey);
    path::kSl.set(record, service.sl);
    query_.echo(path::kServiceId, path::component::kServiceId, record);
    query_.echo(path::kFlowLabel, path::component::kFlowLabel, record);
    query_.echo(path::kHopLimit, path::component::kHopLimit, record);
    query_.echo(path::kTrafficClass, path::component::kTrafficClass, record);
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
