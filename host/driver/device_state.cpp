#include "verbena/host/driver/device_state.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "verbena/firmware/wire/host_commands.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"

namespace verbena::driver {
namespace {

using namespace wire;

Mad command(Method method, AttributeId attribute, std::uint32_t transaction) {
  Mad packet{};
  mad::kBaseVersion.set(packet, 1);
  mad::kClass.set(packet, MadClass::kLidRouted);
  mad::kClassVersion.set(packet, 1);
  mad::kMethod.set(packet, method);
  mad::kTransactionId.set(packet, transaction);
  mad::kAttribute.set(packet, attribute);
  return packet;
}

}  // namespace

LaneSpeed DeviceState::Port::active_speed() const {
  const auto from = [](LaneSpeed slowest, std::uint32_t mask) {
    return static_cast<LaneSpeed>(raw(slowest) + std::bit_width(mask | 1) - 1);
  };
  if (port_info::kLinkSpeedExt2Active.get(info) != 0) {
    return LaneSpeed::kXdr;
  }
  if (const std::uint32_t extended = port_info::kLinkSpeedExtActive.get(info)) {
    return from(LaneSpeed::kFdr, extended);
  }
  return vendor_port_info::kLinkSpeedActive.get(vendor_info) != 0
             ? LaneSpeed::kFdr10
             : from(LaneSpeed::kSdr, port_info::kLinkSpeedActive.get(info));
}

void DeviceState::when_known(std::function<void()> then) {
  if (known_) {
    return then();
  }
  waiting_.push_back(std::move(then));
  if (!std::exchange(started_, true)) {
    start();
  }
}

// Every chip has a port 1.
void DeviceState::start() {
  ask(PortNumber{1}, node_description::kId);
  if (ports_.empty()) {
    ask(PortNumber{1}, node_info::kId);
  }
  for (const auto& [port, state] : ports_) {
    tell_firmware(port);
    stale_.insert(port);
  }
}

// Firmware's answer has the new description, and is taken as the answer to a question is.
void DeviceState::set_description(std::string_view text) {
  if (ports_.empty()) {
    return;
  }
  Mad packet = command(Method::kSet, node_description::kId, resets_);
  std::ranges::copy(text.substr(0, smp::kDataBytes), smp::data(packet).begin());
  ++unanswered_;
  device_.post_command(ports_.begin()->first, packet);
}

bool DeviceState::claim_for_manager(PortNumber port) {
  const bool claimed = managers_.insert(port).second;
  tell_firmware(port);
  return claimed;
}

void DeviceState::release_from_manager(PortNumber port) {
  managers_.erase(port);
  tell_firmware(port);
}

void DeviceState::chip_was_reset() {
  ++resets_;
  unanswered_ = 0;
  for (const PortNumber port : managers_) {
    tell_firmware(port);
  }
  if (started_) {
    start();
  }
}

void DeviceState::tell_firmware(PortNumber port) {
  Mad packet = command(Method::kSet, driver_state::kId, resets_);
  driver_state::kWantsEvents.set(smp::data(packet), started_);
  driver_state::kIsSm.set(smp::data(packet), managers_.contains(port));
  device_.post_command(port, packet);
}

void DeviceState::ask(PortNumber port, AttributeId attribute, std::uint32_t modifier) {
  Mad packet = command(Method::kGet, attribute, resets_);
  mad::kModifier.set(packet, modifier);
  ++unanswered_;
  device_.post_command(port, packet);
}

void DeviceState::ask_about(PortNumber port) {
  ask(port, node_info::kId);
  ask(port, port_info::kId, raw(port));
  ask(port, vendor_port_info::kId, raw(port));
  ask(port, guid_info::kId);
  for (unsigned block = 0;
       std::size_t{block} * pkey_table::kBlockEntries < ports_[port].pkeys.size(); ++block) {
    ask(port, pkey_table::kId, block);
  }
}

void DeviceState::command_arrived(PortNumber port, const Mad& mad) {
  const AttributeId attribute = mad::kAttribute.get(mad);
  if (ports_.contains(port) && (attribute == port_event::kId || attribute == driver_state::kId)) {
    stale_.insert(port);
    if (attribute == port_event::kId && port_event::kClientReregister.get(smp::data(mad))) {
      ++ports_[port].reregistrations;
    }
  } else if (unanswered_ > 0 && mad::kMethod.get(mad) == Method::kGetResponse &&
             attribute != driver_state::kId && mad::kTransactionId.get(mad) == resets_) {
    --unanswered_;
    take_answer(port, mad);
  } else {
    return;
  }
  // Events that come during a round of questions share the next.
  if (unanswered_ > 0) {
    return;
  }
  for (const PortNumber changed : std::exchange(stale_, {})) {
    ask_about(changed);
  }
  if (unanswered_ == 0) {
    announce();
  }
}

void DeviceState::no_chip_found() {
  unanswered_ = 0;
  announce();
}

void DeviceState::announce() {
  known_ = true;
  if (listener_) {
    listener_();
  }
  for (const auto& observer : observers_) {
    observer();
  }
  for (const auto& then : std::exchange(waiting_, {})) {
    then();
  }
}

void DeviceState::take_answer(PortNumber port, const Mad& answer) {
  Attribute data{};
  if (mad::kStatus.get(answer) == MadStatus::kOk) {
    std::ranges::copy(smp::data(answer), data.begin());
  }
  const AttributeId attribute = mad::kAttribute.get(answer);
  if (attribute == node_description::kId) {
    description_ = data;
  } else if (ports_.empty()) {
    const bool is_switch = node_info::kNodeType.get(data) == NodeType::kSwitch;
    const unsigned last = is_switch ? 0 : node_info::kPortCount.get(data);
    for (unsigned number = is_switch ? 0 : 1; number <= last; ++number) {
      const auto end_port = static_cast<PortNumber>(number);
      ports_[end_port].pkeys.resize(node_info::kPartitionCap.get(data));
      tell_firmware(end_port);
      stale_.insert(end_port);
    }
  } else if (attribute == node_info::kId) {
    ports_[port].node_info = data;
  } else if (attribute == port_info::kId) {
    const auto is_active = [](const Attribute& info) {
      return port_info::kState.get(info) == PortState::kActive;
    };
    ports_[port].outages += is_active(ports_[port].info) && !is_active(data) ? 1 : 0;
    ports_[port].info = data;
  } else if (attribute == vendor_port_info::kId) {
    ports_[port].vendor_info = data;
  } else if (attribute == guid_info::kId) {
    ports_[port].guids = data;
  } else if (attribute == pkey_table::kId) {
    std::vector<PKey>& keys = ports_[port].pkeys;
    const std::size_t first = std::size_t{mad::kModifier.get(answer)} * pkey_table::kBlockEntries;
    for (unsigned i = 0; i < pkey_table::kBlockEntries && first + i < keys.size(); ++i) {
      keys[first + i] = pkey_table::kKeys[i].get(data);
    }
  }
}

}  // namespace verbena::driver
