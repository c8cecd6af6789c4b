#include "verbena/firmware/switch/marking_agent.hpp"

#include <algorithm>

#include "verbena/firmware/regs/marking.hpp"

namespace verbena::firmware {

using namespace regs::marking;
using wire::MadStatus;
using wire::congestion::port_bit;
using wire::congestion::PortMask;

MadStatus MarkingAgent::switch_setting(const CongestionRequest& request) {
  if (request.is_set()) {
    keep(request.data());
    program_ports();
  }
  std::copy(setting_.begin(), setting_.end(), request.answer().begin());
  return MadStatus::kOk;
}

// Credit starvation is kept too, for a manager to read back, but CongestionInfo does not offer it.
void MarkingAgent::keep(wire::ConstBytes wanted) {
  using namespace wire::congestion::switch_setting;
  const std::uint32_t map = kControlMap.get(wanted);
  const auto keep_mask = [&](std::uint32_t bit, unsigned offset) {
    if ((map & bit) != 0) {
      std::copy_n(&wanted[offset], sizeof(PortMask), &setting_[offset]);
    }
  };
  const auto keep_field = [&](std::uint32_t bit, auto field) {
    if ((map & bit) != 0) {
      field.set(setting_, field.get(wanted));
    }
  };
  kControlMap.set(setting_, map);
  keep_mask(kHasVictimMask, kVictimMaskOffset);
  keep_mask(kHasCreditMask, kCreditMaskOffset);
  keep_field(kHasThreshold, kThreshold);
  keep_field(kHasThreshold, kPacketSize);
  keep_field(kHasStarvation, kStarvationThreshold);
  keep_field(kHasStarvation, kStarvationDelay);
  keep_field(kHasMarkingRate, kMarkingRate);
}

void MarkingAgent::program_ports() {
  using namespace wire::congestion::switch_setting;
  const std::uint32_t map = kControlMap.get(setting_);
  if ((map & kHasThreshold) != 0) {
    hal_.write(Mode{.mark_stalls = (map & kReceiverDriven) != 0});
  }
  for (unsigned port = 0; port <= ports_.chip().ports; ++port) {
    auto output = hal_.read<Output>({}, port);
    output.as_victim = port_bit(port).get(wire::Bytes(setting_).subspan(kVictimMaskOffset));
    if ((map & kHasThreshold) != 0) {
      output.threshold = kThreshold.get(setting_);
      output.packet_size = kPacketSize.get(setting_);
    }
    if ((map & kHasMarkingRate) != 0) {
      output.rate = kMarkingRate.get(setting_);
    }
    hal_.write(output, {}, port);
  }
}

MadStatus MarkingAgent::port_setting(const CongestionRequest& request) {
  using namespace wire::congestion::port_setting;
  if (request.modifier() > ports_.chip().ports / kBlockEntries) {
    return MadStatus::kInvalidValue;
  }
  const unsigned first = request.modifier() * kBlockEntries;
  const unsigned count = std::min(kBlockEntries, ports_.chip().ports + 1 - first);
  const auto entry = [&](std::size_t i) { return request.data().subspan(i * kEntryBytes); };
  for (unsigned i = 0; request.is_set() && i < count; ++i) {
    if (kValid.get(entry(i)) && kIsStarvation.get(entry(i))) {
      return MadStatus::kInvalidValue;
    }
  }
  for (unsigned i = 0; request.is_set() && i < count; ++i) {
    if (kValid.get(entry(i))) {
      hal_.write(Output{kThreshold.get(entry(i)), hal_.read<Output>({}, first + i).as_victim,
                        kPacketSize.get(entry(i)), kMarkingRate.get(entry(i))},
                 {}, first + i);
    }
  }
  request.answer();
  for (unsigned i = 0; i < count; ++i) {
    const auto output = hal_.read<Output>({}, first + i);
    kValid.set(entry(i), true);
    kThreshold.set(entry(i), output.threshold);
    kPacketSize.set(entry(i), output.packet_size);
    kMarkingRate.set(entry(i), output.rate);
  }
  return MadStatus::kOk;
}

// Reading it empties it.
MadStatus MarkingAgent::event_log(const CongestionRequest& request) {
  using namespace wire::congestion::event_log;
  using namespace wire::congestion::event_log::of_switch;
  if (request.is_set()) {
    return MadStatus::kUnsupportedAttribute;
  }
  request.answer();
  const wire::Bytes data = wire::congestion::log_data(request.mad);
  const std::uint32_t events = hal_.read<LogEvents>().value;
  kType.set(data, Type::kSwitch);
  kEvents.set(data, std::min(events, kMostEvents));
  kNow.set(data, wire::congestion::ticks_at(hal_.now()));
  for (unsigned word = 0; word < LogPorts::kCount; ++word) {
    wire::Field<>{0, 32}[LogPorts::kCount - 1 - word].set(data.subspan(kPortMapOffset),
                                                          hal_.read<LogPorts>({}, word).value);
  }
  for (unsigned age = 0; age < kEntries && age < events; ++age) {
    const wire::Bytes entry = data.subspan(kEntriesOffset + age * kEntryBytes);
    const auto path = hal_.read<LogPath>({}, age);
    kSlid.set(entry, path.slid);
    kDlid.set(entry, path.dlid);
    kSl.set(entry, path.sl);
    kTime.set(entry, hal_.read<LogTime>({}, age).value);
  }
  hal_.write(LogClear{});
  return MadStatus::kOk;
}

}  // namespace verbena::firmware
