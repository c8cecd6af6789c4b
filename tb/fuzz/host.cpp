// The PCIe function, from a driver that may do anything.

#include "bench.hpp"
#include "verbena/firmware/regs/commands.hpp"
#include "verbena/firmware/regs/msix.hpp"
#include "verbena/firmware/regs/pci_config.hpp"
#include "verbena/host/driver/pci/function_driver.hpp"
#include "verbena/rtl_models/chip/host_interface.hpp"
#include "verbena/rtl_models/nic/host_bus/host_queues.hpp"

namespace verbena::fuzz {
namespace {

using entries::Queue;
namespace config = regs::pci_config;
namespace queue_regs = regs::message_queue;

template <class Value>
Value take(std::string_view& piece) {
  std::array<std::uint8_t, entries::kBytesOf<Value>> bytes{};
  std::ranges::generate(bytes, [&] { return take_byte(piece); });
  return entries::load<Value>(bytes);
}

// Borrows the second host's function. Its message queues lie in the upper half of its memory.
class WildDriver final : public Subnet, private driver::PciSlot::Owner {
 public:
  void lend() {
    // The manager brings the port up again after a power cycle.
    for (int tries = 0; tries < 20 && !is_active(1); ++tries) {
      run(milliseconds(1));
    }
    memory_->bytes = {};
    slot_ = &function().lend(*this, memory_);
    set_up();
  }

  void obey(std::uint8_t action, std::string_view piece);

  void take_back() {
    function().take_back();
    run(microseconds(200));
    require(platform.nic(host(1)).host_queues().context_count() == 0, "a reset leaves no context");
    require(driver_works(host(1)), "our driver works again");
    require(driver_works(host(0)), "the other host's driver works");
    require(other_errors_ == 0, "the other host's NIC reports no error");
    // No M_Key protects this subnet, so a MAD may rightly change any port.
    require(may_have_sent_mads_ || is_active(0), "the other host's port stays Active");
  }

  WildDriver() {
    platform.chip(host(0)).host_interface().function().set_error_observer(
        [this](const entries::Event& /*event*/) { ++other_errors_; });
  }

 private:
  static constexpr std::uint32_t kQueues = queue_regs::kWindow.instances;
  static constexpr std::uint8_t kLog2RingBytes = 11;
  static constexpr std::uint32_t kHeaderBytes = entries::kBytesOf<entries::QueueHeader>;

  static std::uint32_t address_of(std::uint32_t queue) {
    return std::uint32_t{Memory::kBytes / 2} + queue * (kHeaderBytes + (1U << kLog2RingBytes));
  }

  driver::FunctionDriver& function() { return *session.hosts().driver(host(1)).device.function(); }

  bool is_active(unsigned number) const {
    return platform.port({host(number), kPort}).state() == PortState::kActive;
  }

  void set_up() {
    slot_->write(config::Bar0High::kPlace.address(), pci::kBarAddress >> 32);
    slot_->write(config::Command::kPlace.address(), config::Command{true, true}.encode());
    slot_->write(config::MsixControl::kPlace.address(),
                 config::MsixControl{.enable = true}.encode());
    write_bar(*slot_, regs::msix::AddressLow{pci::kInterruptAddress});
    write_bar(*slot_, regs::msix::Control{.masked = false});
    for (std::uint32_t queue = 0; queue < kQueues; ++queue) {
      write_bar(*slot_, queue_regs::AddressLow{address_of(queue)}, queue);
      write_bar(*slot_, queue_regs::Control{true, kLog2RingBytes}, queue);
    }
    positions_ = {};
  }

  void write(std::uint64_t address, std::uint32_t value) {
    constexpr std::uint32_t kBarBytes = 0x4000;
    for (const Queue queue : {Queue::kQp0ToNic, Queue::kQp1ToNic}) {
      may_have_sent_mads_ |=
          address % kBarBytes == queue_regs::Doorbell::kPlace.address(raw(queue));
    }
    slot_->write(address, value);
  }

  void post(Queue queue, entries::Entry entry, wire::ConstBytes body) {
    entry.length = static_cast<std::uint32_t>(body.size());
    std::uint32_t& position = positions_[raw(queue)];
    auto append = [&, at = position](wire::ConstBytes bytes) mutable {
      for (const std::uint8_t byte : bytes) {
        memory_->bytes[address_of(raw(queue)) + kHeaderBytes + at++ % (1U << kLog2RingBytes)] =
            byte;
      }
    };
    append(entries::encode(entry));
    append(body);
    position += entries::bytes_in_ring(entry);
    write(pci::kBarAddress + queue_regs::Doorbell::kPlace.address(raw(queue)), position);
  }

  void post_command(std::string_view piece) {
    wire::Mad mad{};
    wire::mad::kMethod.set(mad, wire::Method::kSet);
    wire::mad::kAttribute.set(mad, take<wire::AttributeId>(piece));
    piece.copy(reinterpret_cast<char*>(&mad[wire::smp::kDataOffset]),
               mad.size() - wire::smp::kDataOffset);
    post(Queue::kCommandToNic, {.port = kPort}, mad);
  }

  bool driver_works(formats::NodeIndex node) {
    const command::CreateAddress create{.number = ContextNumber{1}};
    const command::Destroy destroy{create.number, ContextKind::kAddress};
    const auto successes = std::make_shared<int>();
    const auto count = [successes](int error, const auto& /*reply*/) { *successes += error == 0; };
    session.hosts().driver(node).verbs.submit(create, count);
    session.hosts().driver(node).verbs.submit(destroy, count);
    for (int tries = 0; tries < 1000 && *successes < 2; ++tries) {
      run(microseconds(20));
    }
    return *successes == 2;
  }

  void interrupt(std::uint32_t /*vector*/) override {}
  void dma_refused(const driver::DmaAccess& /*fault*/) override {}
  void power_cycled() override {}

  std::shared_ptr<Memory> memory_ = std::make_shared<Memory>();
  driver::PciSlot* slot_ = nullptr;
  std::array<std::uint32_t, kQueues> positions_{};
  unsigned other_errors_ = 0;
  bool may_have_sent_mads_ = false;
};

// seeds.py has the same numbers.
enum class HostAction : std::uint8_t {
  kWriteConfig,
  kWriteBar,
  kRead,
  kWriteMemory,
  kPostEntry,
  kPostCommand,
  kPostWorkRequest,
  kConsumeEntries,
  kResetFunction,
  kPowerCycle,
  kSetUp,
  kCount
};

void WildDriver::obey(std::uint8_t action, std::string_view piece) {
  using enum HostAction;
  switch (static_cast<HostAction>(action % raw(kCount))) {
    case kWriteConfig: {
      const std::uint8_t offset = take_byte(piece);
      return write(offset, take<std::uint32_t>(piece));
    }
    case kWriteBar: {
      const auto offset = take<std::uint16_t>(piece);
      return write(pci::kBarAddress + offset, take<std::uint32_t>(piece));
    }
    case kRead:
      return slot_->read(take<std::uint64_t>(piece), [](std::uint32_t /*value*/) {});
    case kWriteMemory: {
      const auto address = take<std::uint16_t>(piece);
      memory_->write(address, octets(piece), HostMemory::Purpose::kOther);
      return;
    }
    case kPostEntry: {
      const auto queue = static_cast<Queue>(take_byte(piece) % kQueues);
      const auto entry = take<entries::Entry>(piece);
      return post(queue, entry, octets(piece));
    }
    case kPostCommand:
      return post_command(piece);
    case kPostWorkRequest:
      return post(Queue::kOffloadToNic, {}, octets(piece));
    case kConsumeEntries: {
      const std::uint32_t queue = take_byte(piece) % kQueues;
      return write(
          pci::kBarAddress + queue_regs::Doorbell::kPlace.address(queue),
          entries::load<std::uint32_t>(std::span(memory_->bytes).subspan(address_of(queue))));
    }
    case kResetFunction:
      return slot_->reset_function(memory_);
    case kPowerCycle:
      return platform.reset(host(1));
    default:
      return set_up();
  }
}

}  // namespace

// Each piece is a byte that chooses an action, one that chooses a pause, and the action's operands.
void host(std::string_view input) {
  constexpr unsigned kPauses = 20;          // from 1 ns to half a millisecond
  auto& bench = bench_for<WildDriver>(50);  // few, as a command may take a link down
  bench.lend();
  for (std::string_view piece : pieces_of(input)) {
    const std::uint8_t action = take_byte(piece);
    const Picoseconds pause = nanoseconds(std::int64_t{1} << take_byte(piece) % kPauses);
    bench.obey(action, piece);
    bench.run(pause);
  }
  bench.take_back();
}

}  // namespace verbena::fuzz
