#include "verbena/rtl_models/pcie/function.hpp"

namespace verbena::pcie {
namespace {

using entries::Error;
using entries::Queue;

// What may wait in the NIC for a host that does not read its queues.
constexpr std::size_t kMostMessages = 8192;
// Enough for two events of every context that our driver can create.
constexpr std::size_t kMostEvents = std::size_t{1} << 19;

}  // namespace

Function::Function(sim::Calendar& calendar, HostBus& bus, DmaSocket& socket, Core& core,
                   bool is_switch)
    : core_(core),
      config_(bus.settings(), is_switch),
      dma_(calendar, socket, *this),
      resources_{calendar, bus, dma_, interrupts_, *this},
      to_nic_{{{resources_, Queue::kCommandToNic, core},
               {resources_, Queue::kQp0ToNic, core},
               {resources_, Queue::kQp1ToNic, core},
               {resources_, Queue::kOffloadToNic, core}}},
      to_host_{{{resources_, Queue::kCommandToHost, kMostMessages, &to_nic(Queue::kCommandToNic)},
                {resources_, Queue::kQp0ToHost, kMostMessages},
                {resources_, Queue::kQp1ToHost, kMostMessages},
                {resources_, Queue::kOffloadToHost, kMostMessages, &to_nic(Queue::kOffloadToNic)},
                {resources_, Queue::kEvents, kMostEvents},
                {resources_, Queue{raw(Queue::kEvents) + 1}, kMostEvents},
                {resources_, Queue{raw(Queue::kEvents) + 2}, kMostEvents},
                {resources_, Queue{raw(Queue::kEvents) + 3}, kMostEvents}}} {}

DeliveryQueue& Function::to_host(Queue queue) {
  return to_host_[queue < Queue::kEvents ? raw(queue) / 2 : raw(queue) - kQueuePairs];
}

MessageRing& Function::ring(std::uint32_t index) {
  const auto queue = static_cast<Queue>(index);
  if (queue < Queue::kEvents && index % 2 == 0) {
    return to_nic(queue);
  }
  return to_host(queue);
}

void Function::access(tlm::tlm_generic_payload& access) {
  const std::uint64_t address = access.get_address();
  const wire::Bytes data(access.get_data_ptr(), access.get_data_length());
  bool answered = false;
  if (address < pci::kConfigBytes) {
    answered = access_config(static_cast<std::uint32_t>(address), access.is_write(), data);
  } else if (const std::optional<std::uint32_t> offset = config_.offset_in_bar(address)) {
    answered = access_bar(*offset, access.is_write(), data);
    if (!answered) {
      report(Error::kBadRegister, *offset, 0);
    }
  }
  access.set_response_status(answered ? tlm::TLM_OK_RESPONSE : tlm::TLM_ADDRESS_ERROR_RESPONSE);
}

bool Function::access_config(std::uint32_t offset, bool is_write, wire::Bytes data) {
  if (data.size() != sizeof(std::uint32_t) || offset % sizeof(std::uint32_t) != 0) {
    return false;
  }
  if (!is_write) {
    entries::store(data, config_.read_word(offset));
  } else if (config_.write_word(offset, regs::get_word(data))) {
    dma_.set_bus_master(false);
    core_.reset_asked();
    reset();
  } else {
    dma_.set_bus_master(config_.is_bus_master());
    interrupts_.send_pending();
    resume();
  }
  return true;
}

bool Function::access_bar(std::uint32_t offset, bool is_write, wire::Bytes data) {
  if (regs::bar::kWindow.holds(offset)) {
    return is_write ? decode_write(registers_, *this, offset, data)
                    : decode_read(registers_, *this, offset, data);
  }
  if (constexpr regs::Window kQueues = regs::message_queue::kWindow; kQueues.holds(offset)) {
    MessageRing& queue = ring(kQueues.instance(offset));
    return is_write ? queue.write_registers(kQueues.offset(offset), data)
                    : queue.read_registers(kQueues.offset(offset), data);
  }
  return is_write ? interrupts_.write_registers(offset, data)
                  : interrupts_.read_registers(offset, data);
}

void Function::resume() {
  for (std::uint32_t index = 0; index < regs::message_queue::kWindow.instances; ++index) {
    ring(index).resume();
  }
}

void Function::power_cycle() {
  to_host(Queue::kEvents).flush();
  reset();
}

void Function::reset() {
  config_.reset();
  dma_.set_bus_master(false);
  interrupts_.reset();
  std::ranges::for_each(to_nic_, &SubmissionQueue::reset);
  std::ranges::for_each(to_host_, &DeliveryQueue::reset);
  registers_ = {};
}

void Function::raise(const entries::Event& event, std::uint8_t event_queue, Picoseconds earliest) {
  if (DeliveryQueue& queue = to_host_[kQueuePairs + event_queue]; queue.is_enabled()) {
    queue.offer({.length = entries::kBytesOf<entries::Event>}, entries::encode(event), earliest);
  }
}

void Function::report(Error error, std::uint32_t number, std::uint64_t detail) {
  const entries::Event event{entries::EventKind::kError, raw(error), number, detail};
  registers_.error = {raw(error), static_cast<std::uint16_t>(registers_.error.count + 1)};
  registers_.error_number = {number};
  if (error_observer_) {
    error_observer_(event);
  }
  raise(event);
}

regs::bar::Features Function::read(regs::bar::Features /*tag*/) const {
  regs::bar::Features features = core_.features();
  features.event_queues = kEventQueues;
  return features;
}

void Function::write(regs::bar::QpDoorbell doorbell) {
  if (!core_.ring_doorbell(ContextNumber{doorbell.number}, doorbell.requests)) {
    report(Error::kBadDoorbell, regs::bar::QpDoorbell::kPlace.address(), doorbell.encode());
  }
}

void Function::write(regs::bar::CqDoorbell doorbell) {
  if (!core_.arm(ContextNumber{doorbell.number}, doorbell.solicited_only)) {
    report(Error::kBadDoorbell, regs::bar::CqDoorbell::kPlace.address(), doorbell.encode());
  }
}

}  // namespace verbena::pcie
