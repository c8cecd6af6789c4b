#include "verbena/host/sm/sa/services.hpp"

#include <algorithm>
#include <utility>

namespace verbena::sm {
namespace {

namespace sa = wire::sa;
namespace service = sa::service_record;

constexpr std::array<std::uint16_t, 37> kServiceLayout{
    64, 128, 16, 16, 32, 128, 512, 8,  8,  8,  8,  8,  8,  8,  8,  8,  8,  8, 8,
    8,  8,   8,  8,  16, 16,  16,  16, 16, 16, 16, 16, 32, 32, 32, 32, 64, 64};

bool is_in_partition(const Configuration& configuration, std::optional<PortRef> port, PKey key) {
  return port && configuration.policy().memberships().entry(*port, key);
}

// The requester and the service's port must both be in the partition that a request names. As in
// OpenSM, the GUID alone finds that port: osmtest sends another prefix.
bool may_change_service(const Configuration& configuration, const Query& query) {
  const auto key = query.given(service::kPKey, service::component::kPKey);
  const Gid gid = service::kGid.get(query.record());
  return !key || (is_in_partition(configuration, configuration.find(query.requester), *key) &&
                  (!query.has(service::component::kGid) || gid.is_multicast() ||
                   is_in_partition(configuration, configuration.find(gid.guid), *key)));
}

// Only a trusted request is told the ServiceKey.
void add_service_to(Answer& answer, const Query& query,
                    std::array<std::uint8_t, service::kBytes> record) {
  if (!query.is_trusted()) {
    std::fill_n(record.begin() + service::kKeyOffset, service::kKeyBytes, 0);
  }
  answer.add(record);
}

}  // namespace

// As in OpenSM, a lease counts the ticks of a clock of whole seconds.
void Services::serve(const Configuration& configuration, Picoseconds now, const Query& query,
                     Answer& answer) {
  const std::int64_t second = now.count / milliseconds(1'000).count;
  if (std::exchange(checked_at_, second) != second) {
    std::erase_if(services_, [second](const auto& entry) {
      return entry.second.expiry && *entry.second.expiry <= second;
    });
  }
  if (query.method() == wire::Method::kGet || query.method() == wire::Method::kGetTable) {
    find(configuration, query, answer);
  } else if (!may_change_service(configuration, query)) {
    answer.fail(sa::kInvalidRequest);
  } else if (query.method() == wire::Method::kSet) {
    add(second, query, answer);
  } else {
    remove(query, answer);
  }
}

Services::Id Services::id_of(wire::ConstBytes record) {
  return {service::kServiceId.get(record), service::kGid.get(record), service::kPKey.get(record)};
}

void Services::add(std::int64_t second, const Query& query, Answer& answer) {
  if (!query.has(service::component::kServiceId | service::component::kGid)) {
    return answer.fail(sa::kInvalidRequest);
  }
  const Id id = id_of(query.record());
  if (services_.size() >= kCapacity && !services_.contains(id)) {
    return answer.fail(sa::kNoResources);
  }
  const std::uint32_t lease =
      query.given(service::kLease, service::component::kLease).value_or(service::kForEver);
  Service& added = services_[id];
  std::copy_n(query.record().begin(), service::kBytes, added.record.begin());
  service::kLease.set(added.record, lease);
  added.expiry = lease == service::kForEver ? std::nullopt : std::optional(second + lease);
  add_service_to(answer, query, added.record);
}

// The ID, GID and P_Key name the record, whatever the component mask says.
void Services::remove(const Query& query, Answer& answer) {
  if (const auto removed = services_.extract(id_of(query.record()))) {
    add_service_to(answer, query, removed.mapped().record);
  }
}

void Services::find(const Configuration& configuration, const Query& query, Answer& answer) const {
  const Matcher matcher(kServiceLayout, query.record(),
                        query.components() & ~service::component::kLease);
  const auto asking = configuration.find(query.requester);
  for (const auto& [id, registered] : services_) {
    const PKey key = service::kPKey.get(registered.record);
    if (matcher.matches(registered.record) &&
        (partition_of(key) == PKey{} || is_in_partition(configuration, asking, key))) {
      add_service_to(answer, query, registered.record);
    }
  }
}

}  // namespace verbena::sm
