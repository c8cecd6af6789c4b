#include "verbena/firmware/agents/performance_agent.hpp"

#include <algorithm>

#include "verbena/firmware/regs/port.hpp"

namespace verbena::firmware {
namespace {

using namespace wire::performance;
using wire::MadStatus;

constexpr std::uint32_t kResponseTimeCode = 16;  // 4.096 us x 2^16, about 270 ms

bool is_set(const wire::Mad& mad) {
  return wire::mad::kMethod.get(mad) == wire::Method::kSet;
}

wire::Bytes answer(wire::Mad& mad) {
  std::fill(data(mad).begin(), data(mad).end(), 0);
  return data(mad);
}

}  // namespace

MadStatus PerformanceAgent::handle(wire::Mad& mad, PortNumber arrival_port) {
  switch (wire::mad::kAttribute.get(mad)) {
    case class_port_info::kId:
      return class_port_info(mad);
    case port_counters::kId:
      return counters(mad, arrival_port, port_counters::kFields);
    case extended_counters::kId:
      return counters(mad, arrival_port, extended_counters::kFields);
    case rcv_error_details::kId:
      return counters(mad, arrival_port, rcv_error_details::kFields);
    case xmit_discard_details::kId:
      return counters(mad, arrival_port, xmit_discard_details::kFields);
    default:
      break;
  }
  for (const LaneAttribute& attribute : kLaneAttributes) {
    if (attribute.id == wire::mad::kAttribute.get(mad)) {
      return lane_counters(mad, arrival_port, attribute);
    }
  }
  return MadStatus::kUnsupportedAttribute;
}

PerformanceAgent::PortRange PerformanceAgent::ports_selected(PortNumber selected,
                                                             PortNumber arrival_port) const {
  if (selected == kAllPorts && ports_.is_switch()) {
    return {0, ports_.chip().ports};
  }
  const unsigned port =
      raw(selected == kManagementPort ? ports_.end_port_of(arrival_port) : selected);
  return {port, port};
}

MadStatus PerformanceAgent::class_port_info(wire::Mad& mad) const {
  using namespace wire::performance::class_port_info;
  if (is_set(mad)) {
    return MadStatus::kUnsupportedAttribute;
  }
  const wire::Bytes info = answer(mad);
  kBaseVersion.set(info, 1);
  kClassVersion.set(info, 1);
  kCapabilityMask.set(
      info, kHasExtendedWidth | kHasXmitWait | (ports_.is_switch() ? kHasAllPortSelect : 0));
  kResponseTime.set(info, kResponseTimeCode);
  return MadStatus::kOk;
}

MadStatus PerformanceAgent::counters(wire::Mad& mad, PortNumber arrival_port,
                                     std::span<const CounterField> fields) {
  const PortNumber selected = kPortSelect.get(data(mad));
  const auto [first, last] = ports_selected(selected, arrival_port);
  if (!ports_.exists(last)) {
    return MadStatus::kInvalidValue;
  }

  // Only PortCounters has more than 16 counters, so elsewhere the upper bits select nothing.
  const std::uint32_t selection =
      kCounterSelect.get(data(mad)) | port_counters::kCounterSelect2.get(data(mad)) << 16;
  std::uint32_t to_clear = is_set(mad) ? selection : 0;
  const wire::Bytes values = answer(mad);
  kPortSelect.set(values, selected);
  kCounterSelect.set(values, selection);
  for (const auto& [counter, field] : fields) {
    const std::uint64_t most = ~std::uint64_t{0} >> (64 - field.width);
    std::uint64_t sum = 0;
    for (unsigned number = first; number <= last; ++number) {
      const auto port = static_cast<PortNumber>(number);
      if ((to_clear & 1) != 0) {
        hal_.write(regs::port::CounterClear{counter}, port);
      } else {
        sum += std::min(hal_.read<regs::port::Counter>(port, raw(counter)).value, most - sum);
      }
    }
    field.set(values, sum);
    to_clear >>= 1;
  }
  return MadStatus::kOk;
}

MadStatus PerformanceAgent::lane_counters(wire::Mad& mad, PortNumber arrival_port,
                                          const LaneAttribute& attribute) {
  const LaneCounter counter = attribute.counter;
  const bool counts_marks =
      counter == LaneCounter::kSlRcvFecn || counter == LaneCounter::kSlRcvBecn;
  if (ports_.is_switch() ? counts_marks : counter == LaneCounter::kVlCongestion) {
    return MadStatus::kUnsupportedAttribute;
  }
  const PortNumber selected = kPortSelect.get(data(mad));
  const auto [first, last] = ports_selected(selected, arrival_port);
  if (!ports_.exists(last)) {
    return MadStatus::kInvalidValue;
  }

  const std::uint32_t selection = kCounterSelect.get(data(mad));
  const wire::Bytes values = answer(mad);
  kPortSelect.set(values, selected);
  kCounterSelect.set(values, selection);
  const std::uint64_t most = ~std::uint64_t{0} >> (64 - attribute.lanes.width);
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    std::uint64_t sum = 0;
    for (unsigned number = first; number <= last; ++number) {
      const auto port = static_cast<PortNumber>(number);
      if (is_set(mad) && (selection >> lane & 1) != 0) {
        hal_.write(regs::port::LaneClear{static_cast<std::uint8_t>(lane), raw(counter)}, port);
      } else {
        sum += read_lane(port, counter, lane);
      }
    }
    attribute.lanes[lane].set(values, std::min(sum, most));
  }
  return MadStatus::kOk;
}

std::uint32_t PerformanceAgent::read_lane(PortNumber port, LaneCounter counter, unsigned lane) {
  using regs::port::SlCounter;
  const unsigned index = raw(counter) * kLanes + lane;
  return index < SlCounter::kCount
             ? hal_.read<SlCounter>(port, index).value
             : hal_.read<regs::port::VlCounter>(port, index - SlCounter::kCount).value;
}

}  // namespace verbena::firmware
