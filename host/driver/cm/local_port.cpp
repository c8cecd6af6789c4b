#include "verbena/host/driver/cm/local_port.hpp"

#include <algorithm>
#include <cerrno>

#include "verbena/firmware/wire/smp_attributes.hpp"

namespace verbena::driver::cm {
namespace {

using namespace wire;

constexpr std::uint16_t kFullMembership = 0x8000;

constexpr PKey as_full_member(PKey pkey) {
  return static_cast<PKey>(raw(pkey) | kFullMembership);
}

}  // namespace

LocalPort::LocalPort(Driver& driver) : driver_(driver), number_(driver.directory.self().port) {}

Guid LocalPort::node_guid() const {
  return node_info::kNodeGuid.get(state().node_info);
}

LocalPort::Registration LocalPort::registration() const {
  return {port_info::kLid.get(state().info), state().reregistrations, state().outages};
}

Gid LocalPort::gid_of(const Directory::Entry& host) const {
  return {port_info::kGidPrefix.get(state().info), host.guid};
}

PKey LocalPort::pkey() const {
  return state().pkeys.empty() ? kDefaultPKey : as_full_member(state().pkeys.front());
}

std::uint16_t LocalPort::index_of(PKey pkey) const {
  const std::vector<PKey>& table = state().pkeys;
  const auto found = std::ranges::find(table, as_full_member(pkey), as_full_member);
  return static_cast<std::uint16_t>(found == table.end() ? 0 : found - table.begin());
}

std::uint8_t LocalPort::path_bits(Lid own_lid) const {
  return static_cast<std::uint8_t>(raw(own_lid) & ((1U << port_info::kLmc.get(state().info)) - 1));
}

// OpenSM 3.3.23 has no rate code for NDR or XDR, and rates such a link as QDR. That is no limit.
sa::Rate LocalPort::static_rate(sa::Rate path_rate) const {
  const auto* const width =
      std::ranges::find(kLinkWidths, port_info::kLinkWidthActive.get(state().info), width_bit);
  const bool is_misread =
      state().active_speed() >= LaneSpeed::kNdr && width != kLinkWidths.end() &&
      sa::nominal_mbps(path_rate) == sa::nominal_mbps(LinkRate{*width, LaneSpeed::kQdr});
  return is_misread ? sa::Rate{} : path_rate;
}

MadAddress LocalPort::far_end(const Path& path) const {
  namespace record = sa::path_record;
  return {record::kDlid.get(path), kGeneralServicesQp, record::kSl.get(path),
          index_of(record::kPKey.get(path)), path_bits(record::kSlid.get(path))};
}

LocalPort::QueryId LocalPort::ask_sa(Method method, AttributeId attribute,
                                     sa::ComponentMask components, ConstBytes record,
                                     Picoseconds timeout, Answer answer) {
  constexpr unsigned kTries = 4;
  if (!sa_agent_) {
    sa_agent_ =
        driver_.mads.add_agent({number_}, [this](const Arrival& arrival) { answered(arrival); });
  }
  const QueryId query{++queries_made_};
  queries_.emplace(query, std::move(answer));

  Mad request{};
  mad::kBaseVersion.set(request, 1);
  mad::kClass.set(request, MadClass::kSubnetAdministration);
  mad::kClassVersion.set(request, sa::kClassVersion);
  mad::kMethod.set(request, method);
  mad::kTransactionId.set(request, raw(query));
  mad::kAttribute.set(request, attribute);
  sa::kComponentMask.set(request, components);
  std::ranges::copy(record, sa::data(request).begin());
  const MadAddress manager{port_info::kSmLid.get(state().info), kGeneralServicesQp,
                           port_info::kSmSl.get(state().info), index_of(kDefaultPKey)};
  driver_.mads.send(sa_agent_.value(), request, manager,
                    {Picoseconds{timeout.count / kTries}, kTries - 1});
  return query;
}

void LocalPort::answered(const Arrival& arrival) {
  const auto query = queries_.extract(static_cast<QueryId>(mad::kTransactionId.get(arrival.mad)));
  if (!query) {
    return;
  }
  if (arrival.timed_out) {
    query.mapped()(ETIMEDOUT, {});
  } else if (mad::kStatus.get(arrival.mad) != MadStatus::kOk) {
    query.mapped()(EINVAL, {});
  } else {
    query.mapped()(0, arrival.mad.subspan(sa::kDataOffset));
  }
}

}  // namespace verbena::driver::cm
