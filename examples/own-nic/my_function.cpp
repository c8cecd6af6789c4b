#include "my_function.hpp"

#include <algorithm>
#include <utility>

#include "verbena/firmware/regs/commands.hpp"
#include "verbena/firmware/wire/pci.hpp"

using namespace verbena;
using entries::Error;
namespace config = regs::pci_config;
namespace bar = regs::bar;

namespace {

constexpr std::uint32_t kBarBytes = 0x4000;
constexpr std::uint32_t kEntryBytes = entries::kBytesOf<entries::Entry>;
constexpr std::uint32_t kLongestBody = wire::kMadBytes;
constexpr std::size_t kMostWaiting = 1024;

template <class Register>
constexpr std::uint32_t kAt = Register::kPlace.address();

}  // namespace

MyFunction::MyFunction(const sc_core::sc_module_name& name, Core& core, unsigned ports, Guid guid)
    : sc_module(name),
      core_(core),
      features_{.ports = static_cast<std::uint8_t>(ports), .verbs = true, .event_queues = 1},
      guid_(guid) {
  registers.register_b_transport(this, &MyFunction::b_transport);
}

// The host's accesses have 32 bits, and come one at a time from a thread.
void MyFunction::b_transport(tlm::tlm_generic_payload& access, sc_core::sc_time& delay) {
  const sc_core::sc_time decoding(4, sc_core::SC_NS);
  wait(std::exchange(delay, sc_core::SC_ZERO_TIME) + decoding);

  const wire::Bytes data(access.get_data_ptr(), access.get_data_length());
  const std::uint64_t address = access.get_address();
  const std::uint64_t base =
      std::uint64_t{state_.bar_high} << 32 | std::uint64_t{state_.bar_low.address} * kBarBytes;
  bool answered = true;
  if (address < pci::kConfigBytes && access.is_write()) {
    write_config(address, regs::get_word(data));
  } else if (address < pci::kConfigBytes) {
    entries::store(data, read_config(address));
  } else if (state_.command.memory && address - base < kBarBytes) {
    const auto offset = static_cast<std::uint32_t>(address - base);
    answered = access.is_write() ? write_bar(offset, data) : read_bar(offset, data);
    if (!answered) {
      report(Error::kBadRegister, offset);
    }
  } else {
    answered = false;
  }
  access.set_response_status(answered ? tlm::TLM_OK_RESPONSE : tlm::TLM_ADDRESS_ERROR_RESPONSE);
  written_.notify(sc_core::SC_ZERO_TIME);
}

std::uint32_t MyFunction::read_config(std::uint64_t offset) const {
  switch (offset) {
    case kAt<config::Id>:
      return config::Id{}.encode();  // Verbena's driver binds to this vendor id
    case kAt<config::Command>:
      return state_.command.encode();
    case kAt<config::ClassCode>:
      return config::ClassCode{}.encode();
    case kAt<config::Bar0Low>:
      return state_.bar_low.encode();
    case kAt<config::Bar0High>:
      return state_.bar_high;
    case kAt<config::Capabilities>:
      return config::Capabilities{}.encode();
    case kAt<config::Express>:
      return config::Express{}.encode();
    case kAt<config::DeviceCapabilities>:
      return config::DeviceCapabilities{}.encode();
    case kAt<config::MsixControl>:
      return state_.msix.encode();
    case kAt<config::MsixTable>:
      return config::MsixTable{}.encode();
    case kAt<config::MsixPending>:
      return config::MsixPending{}.encode();
    default:
      return 0;
  }
}

void MyFunction::write_config(std::uint64_t offset, std::uint32_t word) {
  if (offset == kAt<config::Command>) {
    const auto command = config::Command::decode(word);
    state_.command = {command.memory, command.bus_master};
  } else if (offset == kAt<config::Bar0Low>) {
    state_.bar_low.address = config::Bar0Low::decode(word).address;
  } else if (offset == kAt<config::Bar0High>) {
    state_.bar_high = word;
  } else if (offset == kAt<config::MsixControl>) {
    const auto control = config::MsixControl::decode(word);
    state_.msix = {.mask_all = control.mask_all, .enable = control.enable};
  } else if (offset == kAt<config::DeviceControl> &&
             config::DeviceControl::decode(word).function_reset) {
    state_ = {};
    core_.reset();
  }
}

bool MyFunction::read_bar(std::uint32_t offset, wire::Bytes data) const {
  // The registers of the `bar` block that are not simply stored.
  struct Identity {
    bar::Features read(bar::Features /*tag*/) const { return features; }
    static bar::Status read(bar::Status /*tag*/) { return {.ready = true}; }
    bar::NodeGuid read(bar::NodeGuid /*tag*/) const { return {guid}; }

    bar::Features features;
    Guid guid;
  };
  constexpr regs::Window kRings = regs::message_queue::kWindow;
  constexpr regs::Window kTable = regs::msix::kWindow;
  if (kRings.holds(offset) && kRings.instance(offset) < kQueues) {
    const Ring& ring = state_.rings[kRings.instance(offset)];
    return decode_read(ring.registers, ring, kRings.offset(offset), data);
  }
  if (kTable.holds(offset)) {
    const Vector& vector = state_.vectors[kTable.instance(offset)];
    return decode_read(vector.registers, vector, kTable.offset(offset), data);
  }
  return decode_read(state_.bar, Identity{features_, guid_}, offset, data);
}

bool MyFunction::write_bar(std::uint32_t offset, wire::ConstBytes data) {
  constexpr regs::Window kRings = regs::message_queue::kWindow;
  constexpr regs::Window kTable = regs::msix::kWindow;
  if (kRings.holds(offset) && kRings.instance(offset) < kQueues) {
    Ring& ring = state_.rings[kRings.instance(offset)];
    return decode_write(ring.registers, ring, kRings.offset(offset), data);
  }
  if (kTable.holds(offset)) {
    Vector& vector = state_.vectors[kTable.instance(offset)];
    return decode_write(vector.registers, vector, kTable.offset(offset), data);
  }
  if (offset != kAt<bar::QpDoorbell> && offset != kAt<bar::CqDoorbell>) {
    return false;
  }
  const auto doorbell = bar::CqDoorbell::decode(regs::get_word(data));
  const ContextNumber number{doorbell.number};
  if (offset == kAt<bar::QpDoorbell> ? !core_.ring_doorbell(number)
                                     : !core_.arm(number, doorbell.solicited_only)) {
    report(Error::kBadDoorbell, offset, regs::get_word(data));
  }
  return true;
}

bool MyFunction::transport(tlm::tlm_command command, AddressSpace space, std::uint64_t address,
                           wire::ConstBytes data, Purpose purpose) {
  if (data.empty()) {
    return true;
  }
  pcie::DmaExtension extension;
  extension.space = space;
  extension.purpose = purpose;
  tlm::tlm_generic_payload access;
  access.set_command(command);
  access.set_address(address);
  access.set_data_ptr(const_cast<std::uint8_t*>(data.data()));
  access.set_data_length(static_cast<unsigned>(data.size()));
  access.set_streaming_width(static_cast<unsigned>(data.size()));
  access.set_extension(&extension);
  dma->b_transport(access, dma_time_);
  access.clear_extension(&extension);
  if (!access.is_response_ok()) {
    report(Error::kDmaFault, raw(space), address);
  }
  return access.is_response_ok();
}

bool MyFunction::read(AddressSpace space, std::uint64_t address, wire::Bytes data) {
  return is_bus_master() && transport(tlm::TLM_READ_COMMAND, space, address, data, Purpose::kOther);
}

bool MyFunction::write(AddressSpace space, std::uint64_t address, wire::ConstBytes data,
                       Purpose purpose) {
  return is_bus_master() && transport(tlm::TLM_WRITE_COMMAND, space, address, data, purpose);
}

void MyFunction::wait_for_dma() {
  wait(std::exchange(dma_time_, sc_core::SC_ZERO_TIME));
}

bool MyFunction::move(tlm::tlm_command command, Ring& ring, std::uint32_t position,
                      wire::ConstBytes data) {
  const std::uint64_t start = ring.address() + entries::kBytesOf<entries::QueueHeader>;
  const std::uint32_t offset = position % ring.bytes();
  const std::size_t before_end = std::min<std::size_t>(data.size(), ring.bytes() - offset);
  return ring.registers.control.enable =
             transport(command, kDriverSpace, start + offset, data.first(before_end), {}) &&
             transport(command, kDriverSpace, start, data.subspan(before_end), {});
}

std::optional<MyFunction::Message> MyFunction::fetch(Queue queue) {
  Ring& ring = state_.rings[raw(queue)];
  std::array<std::uint8_t, kEntryBytes> header{};
  if (!is_bus_master() || !ring.registers.control.enable || ring.position == ring.host_position ||
      !move(tlm::TLM_READ_COMMAND, ring, ring.position, header)) {
    return std::nullopt;
  }
  Message message{entries::load<entries::Entry>(header), {}};
  if (message.entry.length > kLongestBody ||
      entries::bytes_in_ring(message.entry) > ring.host_position - ring.position) {
    ring.position = ring.host_position;  // its empty body will be reported
  } else {
    message.body.resize(message.entry.length);
    if (!move(tlm::TLM_READ_COMMAND, ring, ring.position + kEntryBytes, message.body)) {
      return std::nullopt;
    }
    ring.position += entries::bytes_in_ring(message.entry);
  }
  write(kDriverSpace, ring.address(), entries::encode(ring.position));
  if ((message.entry.flags & raw(entries::EntryFlag::kInterrupt)) != 0) {
    state_.vectors[ring.registers.control.vector].is_pending = true;
  }
  return message;
}

void MyFunction::post(Queue queue, Message message) {
  message.entry.length = static_cast<std::uint32_t>(message.body.size());
  std::vector<Message>& waiting = state_.rings[raw(queue)].waiting;
  if (waiting.size() < kMostWaiting) {
    waiting.push_back(std::move(message));
  } else if (queue != Queue::kEvents) {
    report(Error::kQueueOverrun, raw(queue));
  }
  // A host loads its driver only when a program or the NIC needs it.
  if (!is_bus_master() && !std::exchange(state_.has_asked_for_driver, true)) {
    transport(tlm::TLM_WRITE_COMMAND, kDriverSpace, pci::kWakeAddress, regs::WordBytes{}, {});
  }
}

void MyFunction::raise(const entries::Event& event) {
  if (state_.rings[raw(Queue::kEvents)].registers.control.enable) {
    const auto body = entries::encode(event);
    post(Queue::kEvents, {{}, {body.begin(), body.end()}});
  }
}

void MyFunction::report(Error error, std::uint32_t number, std::uint64_t detail) {
  state_.bar.error = {raw(error), static_cast<std::uint16_t>(state_.bar.error.count + 1)};
  state_.bar.error_number = {number};
  raise({entries::EventKind::kError, raw(error), number, detail});
}

void MyFunction::deliver(Ring& ring) {
  const std::uint32_t before = ring.position;
  while (ring.registers.control.enable && !ring.waiting.empty() &&
         ring.position + entries::bytes_in_ring(ring.waiting.front().entry) - ring.host_position <=
             ring.bytes()) {
    const Message message = std::move(ring.waiting.front());
    ring.waiting.erase(ring.waiting.begin());
    if (move(tlm::TLM_WRITE_COMMAND, ring, ring.position, entries::encode(message.entry)) &&
        move(tlm::TLM_WRITE_COMMAND, ring, ring.position + kEntryBytes, message.body)) {
      ring.position += entries::bytes_in_ring(message.entry);
    }
  }
  if (ring.position != before) {
    write(kDriverSpace, ring.address(), entries::encode(ring.position),
          Purpose::kReceiveCompletion);
    state_.vectors[ring.registers.control.vector].is_pending = true;
  }
}

bool MyFunction::deliver() {
  if (!is_bus_master()) {
    return false;
  }
  for (Ring& ring : state_.rings) {
    deliver(ring);
  }
  for (auto& [entry, is_pending] : state_.vectors) {
    if (state_.msix.enable && !state_.msix.mask_all && !entry.control.masked &&
        std::exchange(is_pending, false)) {
      write(kDriverSpace, std::uint64_t{entry.address_high.value} << 32 | entry.address_low.value,
            entries::encode(entry.data.value));
    }
  }
  return dma_time_ != sc_core::SC_ZERO_TIME;
}
