#include "my_agent.hpp"

#include <algorithm>

using namespace verbena;
using namespace verbena::wire;

MyAgent::MyAgent(Guid guid) {
  constexpr unsigned kQdr = 4;
  node_info::kBaseVersion.set(node_info_, 1);
  node_info::kClassVersion.set(node_info_, 1);
  node_info::kNodeType.set(node_info_, NodeType::kAdapter);
  node_info::kPortCount.set(node_info_, 1);
  node_info::kNodeGuid.set(node_info_, guid);
  node_info::kPortGuid.set(node_info_, guid);
  node_info::kPartitionCap.set(node_info_, 1);
  node_info::kLocalPort.set(node_info_, PortNumber{1});

  port_info::kLocalPort.set(port_info_, PortNumber{1});
  port_info::kLinkWidthActive.set(port_info_, width_bit(LinkWidth::k4x));
  port_info::kLinkSpeedActive.set(port_info_, kQdr);
  port_info::kPhysicalState.set(port_info_, PhysicalState::kLinkUp);
  port_info::kVlCap.set(port_info_, VlCount::k1);
  port_info::kMtuCap.set(port_info_, Mtu::k4096);
  set_state(PortState::kDown);

  pkey_table::kKeys.set(pkeys_, kDefaultPKey);
}

void MyAgent::answer(Mad& smp) {
  const Bytes data = smp::data(smp);
  const bool is_set = mad::kMethod.get(smp) == Method::kSet;
  switch (raw(mad::kAttribute.get(smp))) {
    case raw(node_description::kId):
      std::ranges::copy(description_, data.begin());
      break;
    case raw(node_info::kId):
      std::ranges::copy(node_info_, data.begin());
      break;
    case raw(port_info::kId):
      if (is_set) {
        set_port_info(data);
      }
      std::ranges::copy(port_info_, data.begin());
      break;
    case raw(pkey_table::kId):
      if (is_set) {
        pkey_table::kKeys.set(pkeys_, pkey_table::kKeys.get(data));
      }
      std::ranges::copy(pkeys_, data.begin());
      break;
    default:
      mad::kStatus.set(smp, MadStatus::kUnsupportedAttribute);
  }
  mad::kMethod.set(smp, Method::kGetResponse);
  if (mad::kClass.get(smp) == MadClass::kDirectedRoute) {
    // At the end of a route the hop pointer goes up by one and down again.
    smp::kReturnPath[std::min(smp::kHopPointer.get(smp), smp::kMaxHops)].set(smp, PortNumber{1});
    smp::kReturning.set(smp, true);
  }
}

void MyAgent::set_port_info(ConstBytes wanted) {
  using namespace port_info;
  const auto take = [&](auto... field) { (field.set(port_info_, field.get(wanted)), ...); };
  take(kGidPrefix, kLid, kSmLid, kNeighborMtu, kOperationalVls);
  if (kState.get(wanted) != PortState::kNoChange) {
    take(kState);
  }
}
