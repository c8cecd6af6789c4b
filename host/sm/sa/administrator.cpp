#include "verbena/host/sm/sa/administrator.hpp"

#include <utility>

#include "verbena/host/sm/sa/member_records.hpp"
#include "verbena/host/sm/sa/multipath_records.hpp"
#include "verbena/host/sm/sa/path_records.hpp"
#include "verbena/host/sm/sa/subnet_records.hpp"

namespace verbena::sm {
namespace {

namespace sa = wire::sa;
using wire::MadStatus;
using wire::Method;

void describe_class(bool has_qos, Answer& answer) {
  namespace info = sa::class_port_info;
  constexpr std::uint32_t kAboutASecond = 18;
  constexpr std::uint32_t kHasQos = 1U << 1;
  constexpr std::uint32_t kHasMultipath = 1U << 10;
  std::array<std::uint8_t, info::kBytes> record{};
  info::kBaseVersion.set(record, 1);
  info::kClassVersion.set(record, sa::kClassVersion);
  info::kCapabilityMask.set(record,
                            info::kHasUdMulticast | kHasMultipath | info::kMatchesCapabilityBits);
  info::kCapabilityMask2.set(record, info::kHasExtendedSpeeds | info::kMatchesCapability2Bits |
                                         info::kHasSendOnlyFullMembers | info::kHasWidth2x |
                                         info::kHasHdr | (has_qos ? kHasQos : 0));
  info::kResponseTime.set(record, kAboutASecond);
  answer.add(record);
}

}  // namespace

std::vector<std::uint8_t> administer(const Database& database, const Query& query,
                                     const wire::MadAddress& from, Picoseconds now) {
  const auto& [configuration, self, groups, services, subscriptions] = database;
  const wire::AttributeId attribute = query.attribute();
  const Method method = query.method();
  const bool reads = method == Method::kGet || method == Method::kGetTable;
  Answer answer(query);
  if (!query.has_known_version()) {
    answer.fail(MadStatus::kBadVersion);
  } else if (attribute == sa::multipath_record::kId && method == sa::kGetMulti) {
    find_multipaths(configuration, groups, query, answer);
  } else if (!reads && method != Method::kSet && method != Method::kDelete) {
    answer.fail(MadStatus::kUnsupportedMethod);
  } else if (attribute == sa::class_port_info::kId && method == Method::kGet) {
    describe_class(configuration.policy().has_qos(), answer);
  } else if (attribute == sa::member_record::kId && method == Method::kSet) {
    join_group(configuration, groups, query, answer);
  } else if (attribute == sa::member_record::kId && method == Method::kDelete) {
    leave_group(groups, query, answer);
  } else if (attribute == sa::member_record::kId) {
    find_members(configuration, groups, query, answer);
  } else if (attribute == sa::path_record::kId && reads) {
    find_paths(configuration, groups, query, answer);
  } else if (is_subnet_record(attribute) && reads) {
    find_subnet_records(configuration, self, query, answer);
  } else if (attribute == sa::service_record::kId) {
    services.serve(configuration, now, query, answer);
  } else if (attribute == sa::inform_info::kId && method == Method::kSet) {
    subscriptions.change(configuration, query, from, answer);
  } else if (attribute == sa::inform_info_record::kId && reads) {
    subscriptions.find(configuration, query, answer);
  } else if (attribute == sa::pkey_record::kId && reads) {
    answer.fail(sa::kInvalidRequest);  // it is not trusted
  } else {
    answer.fail(MadStatus::kUnsupportedAttribute);
  }
  return std::move(answer).response();
}

std::vector<std::uint8_t> refuse(const Query& query, MadStatus status) {
  Answer answer(query);
  answer.fail(status);
  return std::move(answer).response();
}

}  // namespace verbena::sm
