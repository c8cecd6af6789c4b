#include "verbena/host/sm/election.hpp"

namespace verbena::sm {

namespace sm_info = wire::sm_info;

SmInfo SmInfo::decode(const AttributeData& data) {
  return {sm_info::kGuid.get(data), sm_info::kActivityCount.get(data), sm_info::kPriority.get(data),
          sm_info::kState.get(data)};
}

AttributeData SmInfo::encode() const {
  AttributeData data{};
  sm_info::kGuid.set(data, guid);
  sm_info::kActivityCount.set(data, activity);
  sm_info::kPriority.set(data, priority);
  sm_info::kState.set(data, state);
  return data;
}

bool SmInfo::yields_to(const SmInfo& other) const {
  const bool is_master = state == ManagerState::kMaster;
  const bool is_peer = other.priority == priority;
  if (other.state == ManagerState::kMaster) {
    return !is_master || !is_peer || other.guid < guid;
  }
  return other.state == ManagerState::kDiscovering && !is_master && is_peer && other.guid < guid;
}

}  // namespace verbena::sm
