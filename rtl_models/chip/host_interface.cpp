#include "verbena/rtl_models/chip/host_interface.hpp"

#include <algorithm>
#include <utility>

#include "verbena/rtl_models/chip/chip.hpp"

namespace verbena::chip {

using entries::Queue;

HostInterface::HostInterface(Chip& chip)
    : chip_(chip),
      function_(chip.context_.calendar, chip.bus(), chip.host_sockets.dma, *this,
                chip.is_switch()) {}

regs::bar::Features HostInterface::features() const {
  return {.ports = static_cast<std::uint8_t>(chip_.port_count()),
          .verbs = !chip_.is_switch(),
          .offload = !chip_.is_switch()};
}

Guid HostInterface::node_guid() const {
  return chip_.registers_.node_guid.value;
}

bool HostInterface::ring_doorbell(ContextNumber qp, std::uint32_t requests) {
  return chip_.ring_doorbell(qp, requests);
}

bool HostInterface::arm(ContextNumber cq, bool solicited_only) {
  return chip_.arm(cq, solicited_only);
}

bool HostInterface::has_room(Queue queue) {
  if (is_resetting_) {
    return false;
  }
  if (queue == Queue::kOffloadToNic) {
    auto* const engine = chip_.offload_consumer();
    return engine == nullptr || engine->has_room(queue);
  }
  if (queue == Queue::kCommandToNic && function_.to_host(Queue::kCommandToHost).is_full()) {
    return false;
  }
  waits_for_mailbox_ = waits_for_mailbox_ || !chip_.mailbox_.has_room_for_host();
  return chip_.mailbox_.has_room_for_host();
}

void HostInterface::mailbox_has_room() {
  if (std::exchange(waits_for_mailbox_, false)) {
    // In this order, so that a flood of MADs cannot hold commands up.
    for (const Queue queue : {Queue::kCommandToNic, Queue::kQp0ToNic, Queue::kQp1ToNic}) {
      function_.to_nic(queue).resume();
    }
  }
}

std::uint32_t HostInterface::payload_in(Queue queue, wire::ConstBytes body) {
  auto* const engine = queue == Queue::kOffloadToNic ? chip_.offload_consumer() : nullptr;
  return engine != nullptr ? engine->payload_in(queue, body) : 0;
}

bool HostInterface::take(Queue queue, const entries::Entry& entry, wire::ConstBytes body) {
  if (queue == Queue::kOffloadToNic) {
    auto* const engine = chip_.offload_consumer();
    return engine != nullptr && engine->take(queue, entry, body);
  }
  const bool is_command = queue == Queue::kCommandToNic;
  const bool fits_queue = (entry.qp == kSubnetManagementQp) == (queue == Queue::kQp0ToNic);
  if (body.size() != wire::kMadBytes || (!is_command && !fits_queue)) {
    return false;
  }
  MadDescriptor descriptor{.port = entry.port, .host = true, .command = is_command};
  if (!is_command) {
    descriptor.peer = {entry.lid, entry.qp, entry.sl, entry.pkey_index, entry.path_bits};
  }
  std::ranges::copy(body, descriptor.mad.begin());
  return to_firmware(descriptor);
}

bool HostInterface::to_firmware(const MadDescriptor& descriptor) {
  constexpr std::uint8_t kLargestPathBits = 0x7F;
  const wire::MadAddress& to = descriptor.peer;
  const bool is_addressed = to.qp <= kMulticastQp && raw(to.sl) < kServiceLevels &&
                            to.path_bits <= kLargestPathBits &&
                            chip_.has_port(raw(descriptor.port));
  return (descriptor.command || is_addressed) && chip_.mailbox_.put(descriptor);
}

void HostInterface::deliver(const MadDescriptor& descriptor) {
  const wire::MadAddress& peer = descriptor.peer;
  entries::Entry entry{.length = wire::kMadBytes,
                       .port = chip_.is_switch() ? kManagementPort : descriptor.port};
  if (!descriptor.command) {
    entry = {entry.length,    0,       entry.port,    peer.lid, peer.qp,
             peer.pkey_index, peer.sl, peer.path_bits};
    const bool is_smp = peer.qp == kSubnetManagementQp;
    function_.to_host(is_smp ? Queue::kQp0ToHost : Queue::kQp1ToHost).offer(entry, descriptor.mad);
    if (!function_.dma().is_bus_master() && !std::exchange(has_asked_for_driver_, true)) {
      function_.dma().ask_for_driver();
    }
  } else if (is_resetting_) {
    return;
  } else if (wire::mad::kMethod.get(descriptor.mad) != wire::Method::kGetResponse) {
    function_.to_host(Queue::kCommandToHost).offer(entry, descriptor.mad);
  } else {
    std::ranges::copy(descriptor.mad, function_.to_host(Queue::kCommandToHost).add(entry).begin());
    report_refusal(descriptor.mad);
  }
}

void HostInterface::report_refusal(const wire::Mad& reply) {
  using enum wire::MadStatus;
  if (const wire::MadStatus status = wire::mad::kStatus.get(reply); status != kOk) {
    const bool is_unknown = status == kUnsupportedAttribute || status == kUnsupportedMethod;
    function_.report(is_unknown ? entries::Error::kUnknownCommand : entries::Error::kRefusedCommand,
                     raw(wire::mad::kAttribute.get(reply)), 0);
  }
}

void HostInterface::reset_asked() {
  is_resetting_ = true;
  chip_.reset_engines();
  // Firmware that does not take this interrupt cannot be waited for.
  if (chip_.registers_.interrupt_enable.function_reset) {
    chip_.update_interrupt();
  } else {
    finish_reset();
  }
}

void HostInterface::finish_reset() {
  if (is_resetting_) {
    chip_.forget_host();
    is_resetting_ = false;
    chip_.update_interrupt();
    function_.resume();
  }
}

void HostInterface::power_cycle() {
  is_resetting_ = waits_for_mailbox_ = has_asked_for_driver_ = false;
  function_.power_cycle();
}

}  // namespace verbena::chip
