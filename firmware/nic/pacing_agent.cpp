#include "verbena/firmware/nic/pacing_agent.hpp"

#include <algorithm>
#include <array>

#include "verbena/firmware/regs/pacing.hpp"
#include "verbena/firmware/regs/port.hpp"

namespace verbena::firmware {
namespace {

using wire::MadStatus;

// A port's part of the settings memory holds each attribute as a MAD does.
constexpr unsigned kPortBytes = regs::pacing::Settings::kPlace.size / kMaxAdapterPorts;
constexpr unsigned kSettingAt = 0;
constexpr unsigned kLogAt = 0x100;
constexpr unsigned kTableAt = 0x200;

constexpr unsigned kLogBytes = 220;

template <unsigned Size>
struct alignas(4) Buffer : std::array<std::uint8_t, Size> {};

}  // namespace

std::uint32_t PacingAgent::address(unsigned offset) const {
  return regs::pacing::Settings::kPlace.address() + (raw(port_) - 1U) * kPortBytes + offset;
}

MadStatus PacingAgent::adapter_setting(const CongestionRequest& request) {
  using namespace wire::congestion::adapter_setting;
  if (const wire::Bytes data = request.data(); request.is_set()) {
    hal_.write_bytes(address(kSettingAt), data.first(kEntriesOffset));
    for (unsigned sl = 0; sl < kServiceLevels; ++sl) {
      if (const unsigned at = kEntriesOffset + sl * kEntryBytes;
          (kControlMap.get(data) >> sl & 1) != 0) {
        hal_.write_bytes(address(kSettingAt + at), data.subspan(at, kEntryBytes));
      }
    }
    restart();
  }
  hal_.read_bytes(address(kSettingAt), request.answer().first(kBytes));
  return MadStatus::kOk;
}

MadStatus PacingAgent::control_table(const CongestionRequest& request) {
  using namespace wire::congestion::control_table;
  constexpr unsigned kBlockBytes = kBlockEntries * kEntryBytes;
  const wire::Bytes head = request.data().first(kEntriesOffset);
  const wire::Bytes entries = request.data().subspan(kEntriesOffset, kBlockBytes);
  if (request.modifier() >= kBlocks || (request.is_set() && kLimit.get(head) >= kEntries)) {
    return MadStatus::kInvalidValue;
  }
  const std::uint32_t block = address(kTableAt + kEntriesOffset + request.modifier() * kBlockBytes);
  if (request.is_set()) {
    hal_.write_bytes(address(kTableAt), head);
    hal_.write_bytes(block, entries);
    restart();
  }
  request.answer();
  hal_.read_bytes(address(kTableAt), head);
  hal_.read_bytes(block, entries);
  return MadStatus::kOk;
}

// Every path starts afresh under the new settings.
void PacingAgent::restart() {
  using namespace wire::congestion::adapter_setting;
  Buffer<kEntriesOffset> head{};
  hal_.read_bytes(address(kSettingAt), head);
  regs::pacing::Control control{.enable = true,
                                .by_sl = (kPortControl.get(head) & kBySl) != 0,
                                .receiver_driven = (kPortControl.get(head) & kReceiverDriven) != 0};
  for (std::uint8_t sl = 0; sl < kServiceLevels && !control.receiver_driven; ++sl) {
    // A floor under the index holds from the first packet on.
    const std::uint16_t floor = table_entry(std::min(setting_of(Sl{sl}).minimum, last_index()));
    if (wire::congestion::control_table::multiplier_of(floor) != 0) {
      control.open_on_send |= static_cast<std::uint16_t>(1U << sl);
    }
  }
  hal_.write(control, {}, raw(port_));
}

SlSetting PacingAgent::setting_of(Sl sl) {
  using namespace wire::congestion::adapter_setting;
  Buffer<kEntryBytes> entry{};
  hal_.read_bytes(address(kSettingAt + kEntriesOffset + raw(sl) * kEntryBytes), entry);
  return {wire::congestion::kTick * kTimer.get(entry), kIncrease.get(entry), kTrigger.get(entry),
          kMinimum.get(entry)};
}

std::uint32_t PacingAgent::last_index() {
  Buffer<wire::congestion::control_table::kEntriesOffset> head{};
  hal_.read_bytes(address(kTableAt), head);
  return wire::congestion::control_table::kLimit.get(head);
}

std::uint16_t PacingAgent::table_entry(std::uint32_t index) {
  using namespace wire::congestion::control_table;
  Buffer<kEntryBytes> entry{};
  hal_.read_bytes(address(kTableAt + kEntriesOffset + index * kEntryBytes), entry);
  return static_cast<std::uint16_t>(entry[0] << 8 | entry[1]);
}

// The newest comes first.
void PacingAgent::log_event(Sl sl, Lid remote) {
  using namespace wire::congestion::event_log;
  using namespace wire::congestion::event_log::of_adapter;
  Buffer<kLogBytes> log{};
  hal_.read_bytes(address(kLogAt), log);
  kEvents.set(log, std::min(kEvents.get(log) + 1, kMostEvents));
  kSlMap.set(log, kSlMap.get(log) | 1U << raw(sl));
  const wire::Bytes entries = wire::Bytes(log).subspan(kEntriesOffset);
  std::copy_backward(entries.begin(), entries.end() - kEntryBytes, entries.end());
  kSl.set(entries, sl);
  kLocalLid.set(entries, hal_.read<regs::port::Address>(port_).lid);
  kRemoteLid.set(entries, remote);
  kTime.set(entries, wire::congestion::ticks_at(hal_.now()));
  hal_.write_bytes(address(kLogAt), log);
}

// Reading it empties it.
MadStatus PacingAgent::event_log(const CongestionRequest& request) {
  using namespace wire::congestion::event_log;
  using namespace wire::congestion::event_log::of_adapter;
  static_assert(kLogBytes == kEntriesOffset + kEntries * kEntryBytes);
  if (request.is_set()) {
    return MadStatus::kUnsupportedAttribute;
  }
  request.answer();
  const wire::Bytes data = wire::congestion::log_data(request.mad).first(kLogBytes);
  hal_.read_bytes(address(kLogAt), data);
  hal_.write_bytes(address(kLogAt), Buffer<kLogBytes>{});
  kType.set(data, Type::kAdapter);
  kNow.set(data, wire::congestion::ticks_at(hal_.now()));
  return MadStatus::kOk;
}

}  // namespace verbena::firmware
