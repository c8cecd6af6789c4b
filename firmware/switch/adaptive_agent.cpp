#include "verbena/firmware/switch/adaptive_agent.hpp"

#include "verbena/firmware/regs/adaptive.hpp"
#include "verbena/firmware/switch/table_block.hpp"

namespace verbena::firmware {
namespace {

namespace adaptive = regs::adaptive;

wire::MadStatus adaptive_info(hal::Hal& hal, const SmpRequest& request) {
  using namespace wire::adaptive_info;
  const wire::Bytes data = request.data();
  const bool valid = !request.is_set() || (kMode.get(data) <= AdaptiveMode::kBounded &&
                                           kUnloaded.get(data) <= kLoaded.get(data) &&
                                           kLoaded.get(data) <= kOverloaded.get(data));
  if (request.is_set() && valid) {
    hal.write(adaptive::Control{kMode.get(data), kLoadMessages.get(data), kRank.get(data)});
    hal.write(adaptive::Rising{kLoaded.get(data), kOverloaded.get(data)});
    hal.write(adaptive::Falling{kUnloaded.get(data)});
    hal.write(adaptive::Hold{kHoldNanoseconds.get(data)});
    hal.write(adaptive::Interval{kIntervalNanoseconds.get(data)});
    hal.write(adaptive::Detour{kDetourSources.get(data), kDetourBias.get(data)});
  }

  const auto control = hal.read<adaptive::Control>();
  const auto rising = hal.read<adaptive::Rising>();
  const auto detour = hal.read<adaptive::Detour>();
  kMode.set(request.answer(), control.mode);
  kRank.set(data, control.rank);
  kLoadMessages.set(data, control.load_messages);
  kUnloaded.set(data, hal.read<adaptive::Falling>().unloaded);
  kLoaded.set(data, rising.loaded);
  kOverloaded.set(data, rising.overloaded);
  kHoldNanoseconds.set(data, hal.read<adaptive::Hold>().nanoseconds);
  kIntervalNanoseconds.set(data, hal.read<adaptive::Interval>().nanoseconds);
  kDetourSources.set(data, detour.sources);
  kDetourBias.set(data, detour.bias);
  return valid ? wire::MadStatus::kOk : wire::MadStatus::kInvalidValue;
}

wire::MadStatus access_block(hal::Hal& hal, const regs::Place& table, const SmpRequest& request) {
  if (request.modifier() >= table.size / wire::smp::kDataBytes) {
    return wire::MadStatus::kInvalidValue;
  }
  transfer_block(hal, table, request.modifier(), request);
  return wire::MadStatus::kOk;
}

}  // namespace

wire::MadStatus handle_adaptive_smp(hal::Hal& hal, const SmpRequest& request) {
  switch (request.attribute()) {
    case wire::adaptive_info::kId:
      return adaptive_info(hal, request);
    case wire::adaptive_groups::kId:
      return access_block(hal, adaptive::Groups::kPlace, request);
    case wire::adaptive_table::kId:
      return access_block(hal, adaptive::GroupTable::kPlace, request);
    case wire::adaptive_detours::kId:
      return access_block(hal, adaptive::DetourTable::kPlace, request);
    default:
      return wire::MadStatus::kUnsupportedAttribute;
  }
}

}  // namespace verbena::firmware
