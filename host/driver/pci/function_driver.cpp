#include "verbena/host/driver/pci/function_driver.hpp"

#include <algorithm>

#include "verbena/firmware/regs/bar.hpp"
#include "verbena/firmware/regs/msix.hpp"
#include "verbena/firmware/regs/pci_config.hpp"

namespace verbena::driver {
namespace {

using entries::Entry;
using entries::Queue;
namespace config = regs::pci_config;

// As in a full send queue, further MADs are lost. Commands never are.
constexpr std::size_t kMostWaitingMads = 8192;

template <class Register>
void write_config(PciSlot& slot, const Register& value) {
  slot.write(Register::kPlace.address(), value.encode());
}

}  // namespace

FunctionDriver::FunctionDriver(PciSlot& slot, Timers& timers, std::optional<Settings> offload)
    : slot_(slot), timers_(timers), settings_(offload) {
  slot.set_owner(*this);
  slot.map(kDriverSpace, message_queues_.memory());
  probe();
}

// A user's own NIC may have another host interface, so nothing is written until its id is known.
void FunctionDriver::probe() {
  state_ = State::kProbing;
  slot_.read(config::Id::kPlace.address(), [this, probe = ++probes_](std::uint32_t id) {
    if (probe != probes_) {
      return;
    }
    if (config::Id::decode(id).vendor == config::Id{}.vendor) {
      return set_up();
    }
    state_ = State::kUnknownFunction;
    message_queues_.stop();
    listener_->no_chip_found();
  });
}

void FunctionDriver::set_up() {
  state_ = State::kRunning;
  write_config(slot_, config::Bar0Low::decode(static_cast<std::uint32_t>(pci::kBarAddress)));
  write_config(slot_, config::Bar0High{pci::kBarAddress >> 32});
  write_config(slot_, config::Command{.memory = true});
  for (std::uint32_t vector = 0; vector < MessageQueues::kVectors; ++vector) {
    write_bar(slot_, regs::msix::AddressLow{pci::kInterruptAddress}, vector);
    write_bar(slot_, regs::msix::Data{vector}, vector);
    write_bar(slot_, regs::msix::Control{.masked = false}, vector);
  }
  write_config(slot_, config::MsixControl{.enable = true});
  message_queues_.start();
  // Last, as the NIC keeps MADs for a queue that is not yet enabled only until it is a bus master.
  write_config(slot_, config::Command{.memory = true, .bus_master = true});
}

void FunctionDriver::submit(Queue queue, const Entry& entry, wire::ConstBytes body) {
  if (state_ == State::kProbing || state_ == State::kRunning) {
    message_queues_.post(queue, entry, body);
  }
}

void FunctionDriver::post_mad(PortNumber port, const wire::Mad& mad, const wire::MadAddress& to) {
  const Queue queue = to.qp == kSubnetManagementQp ? Queue::kQp0ToNic : Queue::kQp1ToNic;
  ++mads_posted_;
  if (message_queues_.waiting(queue) < kMostWaitingMads) {
    submit(queue,
           {.port = port,
            .lid = to.lid,
            .qp = to.qp,
            .pkey_index = to.pkey_index,
            .sl = to.sl,
            .path_bits = to.path_bits},
           mad);
  }
}

void FunctionDriver::post_command(PortNumber port, const wire::Mad& command) {
  submit(Queue::kCommandToNic, {.port = port}, command);
}

void FunctionDriver::post(wire::ConstBytes work_request) {
  submit(Queue::kOffloadToNic, {}, work_request);
}

void FunctionDriver::wake_at(Picoseconds time) {
  timers_.call_at(time, [this] { listener_->wake(); });
}

AddressSpace FunctionDriver::map_memory(std::shared_ptr<HostMemory> memory) {
  spaces_mapped_ = spaces_mapped_ + 1 == raw(kWorkloadSpace) ? 1 : spaces_mapped_ + 1;
  slot_.map(AddressSpace{spaces_mapped_}, std::move(memory));
  return AddressSpace{spaces_mapped_};
}

// A doorbell before the function is running could only be for a context that a reset has destroyed.
void FunctionDriver::ring_doorbell(ContextNumber qp, std::uint32_t requests) {
  if (state_ == State::kRunning) {
    write_bar(slot_, regs::bar::QpDoorbell{
                         raw(qp), static_cast<std::uint8_t>(requests <= UINT8_MAX ? requests : 0)});
  }
}

void FunctionDriver::arm(ContextNumber cq, bool solicited_only) {
  if (state_ == State::kRunning) {
    write_bar(slot_, regs::bar::CqDoorbell{raw(cq), solicited_only});
  }
}

void FunctionDriver::interrupt(std::uint32_t vector) {
  if (state_ != State::kRunning || vector >= MessageQueues::kVectors) {
    return;
  }
  const auto first = static_cast<Queue>(2 * vector);
  if (first == Queue::kEvents) {
    return drain(first);
  }
  message_queues_.refill(first);
  drain(static_cast<Queue>(2 * vector + 1));
}

void FunctionDriver::drain(Queue queue) {
  for (Entry entry; message_queues_.take(queue, entry, body_);) {
    pass_up(queue, entry);
  }
}

void FunctionDriver::pass_up(Queue queue, const Entry& entry) {
  if (queue == Queue::kOffloadToHost) {
    if (cpl_handler_) {
      cpl_handler_(body_);
    }
  } else if (queue == Queue::kEvents) {
    body_.resize(entries::kBytesOf<entries::Event>);
    listener_->event_arrived(entries::load<entries::Event>(body_));
  } else {
    wire::Mad mad{};
    std::copy_n(body_.data(), std::min(body_.size(), mad.size()), mad.data());
    if (queue == Queue::kCommandToHost) {
      return listener_->command_arrived(entry.port, mad);
    }
    listener_->mad_arrived(entry.port, mad,
                           {entry.lid, entry.qp, entry.sl, entry.pkey_index, entry.path_bits});
  }
}

// The NIC's last events tell programs that their work was flushed.
void FunctionDriver::power_cycled() {
  drain(Queue::kEvents);
  message_queues_.stop();
  probe();
  listener_->chip_was_reset();
}

PciSlot& FunctionDriver::lend(PciSlot::Owner& borrower, std::shared_ptr<HostMemory> memory) {
  state_ = State::kLent;
  ++probes_;
  message_queues_.stop();
  slot_.set_owner(borrower);
  slot_.reset_function(std::move(memory));
  return slot_;
}

void FunctionDriver::take_back() {
  slot_.set_owner(*this);
  slot_.reset_function(message_queues_.memory());
  probe();
  listener_->chip_was_reset();
}

}  // namespace verbena::driver
