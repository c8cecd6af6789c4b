#include "verbena/firmware/switch/switch_firmware.hpp"

#include "verbena/firmware/regs/forwarding.hpp"
#include "verbena/firmware/switch/adaptive_agent.hpp"
#include "verbena/firmware/switch/table_block.hpp"

namespace verbena::firmware {
namespace {

using wire::MadStatus;
using namespace regs::forwarding;

constexpr unsigned kLinearEntries = LinearTable::kPlace.size;
constexpr unsigned kPositionsPerEntry = wire::multicast_table::positions_for(kMaxPorts);
constexpr unsigned kMulticastEntries = MulticastTable::kCount / kPositionsPerEntry;

}  // namespace

MadStatus SwitchFirmware::handle_smp(const SmpRequest& request) {
  switch (request.attribute()) {
    case wire::switch_info::kId:
      return switch_info(request);
    case wire::linear_table::kId:
      return linear_table(request);
    case wire::multicast_table::kId:
      return multicast_table(request);
    case wire::adaptive_info::kId:
    case wire::adaptive_groups::kId:
    case wire::adaptive_table::kId:
    case wire::adaptive_detours::kId:
      return handle_adaptive_smp(hal(), request);
    default:
      return NodeFirmware::handle_smp(request);
  }
}

MadStatus SwitchFirmware::handle_congestion(const CongestionRequest& request) {
  switch (request.attribute()) {
    case wire::congestion::switch_setting::kId:
      return marking_agent_.switch_setting(request);
    case wire::congestion::port_setting::kId:
      return marking_agent_.port_setting(request);
    case wire::congestion::event_log::kId:
      return marking_agent_.event_log(request);
    default:
      return NodeFirmware::handle_congestion(request);
  }
}

void SwitchFirmware::port_states_changed() {
  port_state_change_ = true;
  traps().link_state_changed();
}

MadStatus SwitchFirmware::switch_info(const SmpRequest& request) {
  using namespace wire::switch_info;
  const Limits wanted{kLinearFdbTop.get(request.data()), kMulticastFdbTop.get(request.data())};
  const bool valid = !request.is_set() || raw(wanted.linear_top) < kLinearEntries;
  if (request.is_set() && valid) {
    hal().write(wanted);
    life_time_ = kLifeTime.get(request.data());
    // Writing 1 clears it.
    port_state_change_ = port_state_change_ && !kPortStateChange.get(request.data());
  }

  const wire::Bytes data = request.answer();
  const auto limits = hal().read<Limits>();
  kLinearFdbCap.set(data, kLinearEntries);
  kMulticastFdbCap.set(data, kMulticastEntries);
  kLinearFdbTop.set(data, limits.linear_top);
  kMulticastFdbTop.set(data, limits.multicast_top);
  kLifeTime.set(data, life_time_);
  kPortStateChange.set(data, port_state_change_);
  kOptimizedSl2Vl.set(data, 1);
  kPartitionEnforcementCap.set(data, kSwitchPortPKeys);
  kInboundEnforcementCap.set(data, true);
  kOutboundEnforcementCap.set(data, true);
  kEnhancedPort0.set(data, ports().chip().enhanced_port0);
  return valid ? MadStatus::kOk : MadStatus::kInvalidValue;
}

MadStatus SwitchFirmware::linear_table(const SmpRequest& request) {
  using wire::linear_table::kBlockEntries;
  const std::uint32_t block = request.modifier();
  if (block >= kLinearEntries / kBlockEntries) {
    return MadStatus::kInvalidValue;
  }
  transfer_block(hal(), LinearTable::kPlace, block, request);
  return MadStatus::kOk;
}

MadStatus SwitchFirmware::multicast_table(const SmpRequest& request) {
  using namespace wire::multicast_table;
  const unsigned position = modifier::kPosition.get(request.mad);
  const unsigned first = modifier::kBlock.get(request.mad) * kBlockEntries;
  if (position >= positions_for(ports().chip().ports) || first >= kMulticastEntries) {
    return MadStatus::kInvalidValue;
  }
  for (unsigned i = 0; i < kBlockEntries; ++i) {
    const unsigned element = (first + i) * kPositionsPerEntry + position;
    if (request.is_set()) {
      hal().write(MulticastTable{kMasks[i].get(request.data())}, {}, element);
    }
    kMasks[i].set(request.data(), hal().read<MulticastTable>({}, element).ports);
  }
  return MadStatus::kOk;
}

}  // namespace verbena::firmware
