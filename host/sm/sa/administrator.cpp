#include "verbena/host/sm/sa/administrator.hpp"

#include <utility>

#include "verbena/host/sm/sa/member_records.hpp"
#include "verbena/host/sm/sa/path_records.hpp"
#include "verbena/host/sm/sa/subnet_records.hpp"

namespace verbena::sm {
namespace {

namespace mad = wire::mad;
namespace sa = wire::sa;
using wire::MadStatus;
using wire::Method;

void describe_class(bool has_qos, Answer& answer) {
  namespace info = sa::class_port_info;
  constexpr std::uint32_t kAboutASecond = 18;
  constexpr std::uint32_t kHasQos = 1U << 1;
  std::array<std::uint8_t, info::kBytes> record{};
  info::kBaseVersion.set(record, 1);
  info::kClassVersion.set(record, sa::kClassVersion);
  info::kCapabilityMask.set(record, info::kHasUdMulticast | info::kMatchesCapabilityBits);
  info::kCapabilityMask2.set(record, info::kHasExtendedSpeeds | info::kMatchesCapability2Bits |
                                         info::kHasSendOnlyFullMembers | info::kHasWidth2x |
                                         info::kHasHdr | (has_qos ? kHasQos : 0));
  info::kResponseTime.set(record, kAboutASecond);
  answer.add(record);
}

}  // namespace

std::vector<std::uint8_t> administer(const Configuration& configuration, Groups& groups,
                                     const SmInfo& self, const Query& query) {
  const wire::AttributeId attribute = mad::kAttribute.get(query.mad);
  const Method method = query.method();
  const bool reads = method == Method::kGet || method == Method::kGetTable;
  Answer answer(query);
  if (mad::kBaseVersion.get(query.mad) != 1 ||
      mad::kClassVersion.get(query.mad) != sa::kClassVersion) {
    answer.fail(MadStatus::kBadVersion);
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
