#include "verbena/host/driver/uverbs/verbs_device.hpp"

#include <cerrno>
#include <utility>

#include "verbena/firmware/wire/smp_attributes.hpp"
#include "verbena/host/driver/uverbs/request.hpp"

namespace verbena::driver {

using namespace wire;

std::string async_record(std::uint64_t element, AsyncEvent event) {
  return bytes_of(ib_uverbs_async_event_desc{.element = element, .event_type = raw(event)});
}

VerbsDevice::VerbsDevice(Device& device, DeviceState& state) : device_(device), state_(state) {
  state.add_observer([this] { report_port_changes(); });
}

AddressSpace VerbsDevice::open(std::shared_ptr<HostMemory> memory,
                               std::shared_ptr<EventFile::Queue> events,
                               std::function<void()> on_reset) {
  const AddressSpace space = device_.queues()->map_memory(std::move(memory));
  spaces_[space] = {std::move(events), std::move(on_reset)};
  return space;
}

void VerbsDevice::close(AddressSpace space) {
  spaces_.erase(space);
  device_.queues()->unmap_memory(space);
}

// Numbers go round, so that a late packet or a stale key finds nothing.
ContextNumber VerbsDevice::take_number(ContextKind kind, Listener& listener) {
  constexpr std::uint32_t kFirst = 0x1000;  // lower QPNs are the management's and IPoIB's
  if (counts_[raw(kind)] == kMaxContexts) {
    throw FileError(ENOMEM);
  }
  ++counts_[raw(kind)];
  for (;;) {
    last_index_ =
        last_index_ < kFirst || last_index_ + 1 == raw(kFirstLightQp) ? kFirst : last_index_ + 1;
    // Keys lie apart, so that one that is a little wrong is not another's.
    const bool is_key = kind == ContextKind::kRegion || kind == ContextKind::kWindow;
    const ContextNumber number{is_key ? last_index_ << 8 : last_index_};
    if (listeners_.emplace(number, &listener).second) {
      return number;
    }
  }
}

void VerbsDevice::free_number(ContextKind kind, ContextNumber number) {
  --counts_[raw(kind)];
  listeners_.erase(number);
}

const VerbsDevice::Listener* VerbsDevice::find(ContextNumber number) const {
  const auto found = listeners_.find(number);
  return found == listeners_.end() ? nullptr : found->second;
}

void VerbsDevice::post(AttributeId id, Mad& mad, Reply reply) {
  mad::kBaseVersion.set(mad, 1);
  mad::kClass.set(mad, MadClass::kLidRouted);
  mad::kClassVersion.set(mad, 1);
  mad::kMethod.set(mad, Method::kSet);
  mad::kTransactionId.set(mad, ++transactions_);
  mad::kAttribute.set(mad, id);
  replies_.emplace(transactions_, std::move(reply));
  device_.post_command(PortNumber{1}, mad);
}

void VerbsDevice::command_arrived(const Mad& answer) {
  if (const auto reply = replies_.extract(mad::kTransactionId.get(answer))) {
    reply.mapped()(mad::kStatus.get(answer) == MadStatus::kOk ? 0 : EINVAL, answer);
  }
}

// Errors need no handling: they follow from a program's own faults, which it hears of otherwise.
void VerbsDevice::event_arrived(const entries::Event& event) {
  const auto found = listeners_.find(ContextNumber{event.number});
  if (found == listeners_.end()) {
    return;
  }
  if (event.kind == entries::EventKind::kCompletion) {
    found->second->event(std::nullopt);
  } else if (event.kind == entries::EventKind::kAsync) {
    found->second->event(AsyncEvent{event.code});
  }
}

void VerbsDevice::chip_was_reset() {
  for (const auto& [space, owner] : spaces_) {
    owner.on_reset();
    device_.queues()->unmap_memory(space);
  }
  broadcast(AsyncEvent::kDeviceFatal, PortNumber{});
  spaces_.clear();
  for (const auto& [transaction, reply] : std::exchange(replies_, {})) {
    reply(EIO, Mad{});
  }
  for (const auto& observer : reset_observers_) {
    observer();
  }
}

void VerbsDevice::report_port_changes() {
  for (const auto& [number, port] : state_.ports()) {
    const DeviceState::Port was = std::exchange(reported_[number], port);
    const auto differs = [&was, &info = port.info](auto field) {
      return field.get(was.info) != field.get(info);
    };
    const auto report_if = [this, where = number](bool changed, AsyncEvent event) {
      if (changed) {
        broadcast(event, where);
      }
    };
    const bool was_active = port_info::kState.get(was.info) == PortState::kActive;
    const bool is_active = port_info::kState.get(port.info) == PortState::kActive;
    report_if(was_active && !is_active, AsyncEvent::kPortError);
    report_if(differs(port_info::kLid) || differs(port_info::kLmc), AsyncEvent::kLidChange);
    report_if(was.pkeys != port.pkeys, AsyncEvent::kPKeyChange);
    report_if(differs(port_info::kSmLid) || differs(port_info::kSmSl), AsyncEvent::kSmChange);
    report_if(was.reregistrations != port.reregistrations, AsyncEvent::kClientReregister);
    report_if(!was_active && is_active, AsyncEvent::kPortActive);
  }
}

void VerbsDevice::broadcast(AsyncEvent event, PortNumber port) {
  for (const auto& [space, owner] : spaces_) {
    owner.events->post({async_record(raw(port), event), this});
  }
}

}  // namespace verbena::driver
