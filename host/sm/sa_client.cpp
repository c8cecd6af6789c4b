#include "verbena/host/sm/sa_client.hpp"

namespace verbena::sm {
namespace {

namespace mad = wire::mad;
namespace sa = wire::sa;
namespace member = sa::member_record;

}  // namespace

wire::Mad sa_request(wire::Method method, wire::AttributeId attribute,
                     sa::ComponentMask components) {
  wire::Mad request{};
  mad::kBaseVersion.set(request, 1);
  mad::kClass.set(request, wire::MadClass::kSubnetAdministration);
  mad::kClassVersion.set(request, sa::kClassVersion);
  mad::kMethod.set(request, method);
  mad::kAttribute.set(request, attribute);
  sa::kComponentMask.set(request, components);
  return request;
}

wire::Mad join_request(Gid group, Gid port, JoinState state, Mtu mtu, PKey pkey) {
  wire::Mad request = sa_request(wire::Method::kSet, member::kId,
                                 member::component::kToJoin | member::component::kToCreate |
                                     member::kMtu.components() | member::kRate.components());
  const wire::Bytes record = sa::data(request);
  member::kMgid.set(record, group);
  member::kPortGid.set(record, port);
  member::kJoinState.set(record, state);
  member::kQKey.set(record, kGroupQKey);
  member::kPKey.set(record, pkey);
  member::kMtu.set_exactly(record, mtu);
  member::kRate.set_exactly(record, sa::Rate::k2point5);
  return request;
}

std::optional<Lid> joined_lid(wire::ConstBytes response) {
  constexpr unsigned kNeeded = sa::kDataOffset + (member::kMlid.offset + member::kMlid.width) / 8;
  if (response.size() < kNeeded ||
      mad::kClass.get(response) != wire::MadClass::kSubnetAdministration ||
      mad::kMethod.get(response) != wire::Method::kGetResponse ||
      mad::kAttribute.get(response) != member::kId ||
      mad::kStatus.get(response) != wire::MadStatus::kOk) {
    return std::nullopt;
  }
  const Lid lid = member::kMlid.get(response.subspan(sa::kDataOffset));
  return is_multicast(lid) ? std::optional(lid) : std::nullopt;
}

}  // namespace verbena::sm
