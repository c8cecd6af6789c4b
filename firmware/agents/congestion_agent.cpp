#include "verbena/firmware/agents/congestion_agent.hpp"

#include <algorithm>

#include "verbena/firmware/wire/performance.hpp"

namespace verbena::firmware {

using namespace wire::congestion;
using wire::MadStatus;

wire::Bytes CongestionRequest::answer() const {
  std::fill(log_data(mad).begin(), log_data(mad).end(), 0);
  return data();
}

MadStatus CongestionAgent::handle(const CongestionRequest& request) {
  namespace class_info = wire::performance::class_port_info;
  constexpr std::uint32_t kResponseTimeCode = 16;  // about 270 ms
  if (request.attribute() == key_info::kId) {
    key_info(request);
    return MadStatus::kOk;
  }
  if (request.is_set()) {
    return MadStatus::kUnsupportedAttribute;
  }
  const wire::Bytes data = request.answer();
  switch (request.attribute()) {
    case class_info::kId:
      class_info::kBaseVersion.set(data, 1);
      class_info::kClassVersion.set(data, kClassVersion);
      class_info::kResponseTime.set(data, kResponseTimeCode);
      return MadStatus::kOk;
    case info::kId:
      info::kTableBlocks.set(data, ports_.is_switch() ? 0 : control_table::kBlocks);
      return MadStatus::kOk;
    case time_stamp::kId:
      time_stamp::kNow.set(data, ticks_at(hal_.now()));
      return MadStatus::kOk;
    default:
      return MadStatus::kUnsupportedAttribute;
  }
}

void CongestionAgent::key_info(const CongestionRequest& request) {
  using namespace wire::congestion::key_info;
  if (const wire::Bytes data = request.data(); request.is_set()) {
    key_.set({kNewKey.get(data), kLeasePeriod.get(data), kViolations.get(data),
              kProtect.get(data) ? MKey::kRefuseGets : std::uint8_t{0}});
  }
  const MKey::Fields fields = key_.get(hal_.now());
  const wire::Bytes data = request.answer();
  kNewKey.set(data, fields.key);
  kProtect.set(data, fields.protection != 0);
  kLeasePeriod.set(data, fields.lease_s);
  kViolations.set(data, fields.violations);
}

}  // namespace verbena::firmware
