// The PCIe function, as a driver sees it.

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <boost/test/unit_test.hpp>

#include "verbena/cosim/platform/session.hpp"
#include "verbena/firmware/regs/commands.hpp"
#include "verbena/firmware/regs/msix.hpp"
#include "verbena/firmware/regs/msix_pending.hpp"
#include "verbena/firmware/regs/pci_config.hpp"
#include "verbena/host/driver/pci/function_driver.hpp"
#include "verbena/rtl_models/nic/host_bus/host_queues.hpp"

namespace verbena::platform {
namespace {

using entries::Error;
using entries::Queue;
using RingLayout = entries::Layout<entries::RingHeader>;
namespace config = regs::pci_config;
namespace ring = regs::message_queue;

struct FlatMemory final : HostMemory {
  bool read(std::uint64_t address, wire::Bytes data) override {
    if (address + data.size() <= bytes.size()) {
      std::copy_n(&bytes[address], data.size(), data.begin());
    }
    return address + data.size() <= bytes.size();
  }
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose /*purpose*/) override {
    if (address + data.size() <= bytes.size()) {
      std::ranges::copy(data, &bytes[address]);
    }
    return address + data.size() <= bytes.size();
  }

  std::vector<std::uint8_t> bytes = std::vector<std::uint8_t>(1 << 20);
};

// A driver of the second host's function. Message queue n interrupts on vector n / 2.
struct BareDriver : driver::PciSlot::Owner {
  static constexpr std::uint32_t kRingBytes = 4096;
  static constexpr ContextNumber kQp{0x1000};
  static constexpr ContextNumber kCq{1};
  static constexpr RingPlace kSendRing{0x20000, 3, 8};
  static constexpr RingPlace kReceiveRing{0x21000, 3, 6};
  static constexpr RingPlace kCqRing{0x22000, 8, 6};

  explicit BareDriver(const std::vector<std::string>& overrides = {})
      : scenario(formats::load_scenario("star:hosts=2", overrides, formats::BareTopology::kIdle)) {
    set_up();
  }
  virtual ~BareDriver() = default;

  void interrupt(std::uint32_t vector) override { interrupts.push_back(vector); }
  void dma_refused(const driver::DmaAccess& /*fault*/) override {}
  void power_cycled() override {}

  void run(Picoseconds time = microseconds(100)) { session.run_until(session.now() + time); }
  const link::Port& port() { return session.platform().port({node, PortNumber{1}}); }

  template <class Register>
  void configure(const Register& value) {
    slot.write(Register::kPlace.address(), value.encode());
  }
  std::uint32_t read(std::uint64_t address) {
    std::uint32_t word = 0;
    slot.read(address, [&word](std::uint32_t value) { word = value; });
    run();
    return word;
  }
  template <class Register>
  Register read_bar() {
    return Register::decode(read(pci::kBarAddress + Register::kPlace.address()));
  }

  template <class Value>
  void store(std::uint64_t address, const Value& value) {
    memory->write(address, entries::encode(value), {});
  }
  std::uint32_t word_at(std::uint64_t address) const {
    return entries::load<std::uint32_t>(std::span(memory->bytes).subspan(address));
  }
  static std::uint32_t address_of(Queue queue) { return raw(queue) * 2 * kRingBytes; }
  std::uint8_t& next_byte(Queue queue) {
    return memory->bytes[address_of(queue) + entries::kBytesOf<entries::QueueHeader> +
                         positions[raw(queue)]++ % kRingBytes];
  }

  void set_up() {
    slot.reset_function(memory);
    std::ranges::fill(memory->bytes, 0);
    positions = {};
    configure(config::Bar0High{pci::kBarAddress >> 32});
    configure(config::Command{true, true});
    configure(config::MsixControl{.enable = true});
    for (std::uint8_t index = 0; index <= raw(Queue::kEvents); ++index) {
      const auto vector = static_cast<std::uint8_t>(index / 2);
      write_bar(slot, regs::msix::AddressLow{pci::kInterruptAddress}, vector);
      write_bar(slot, regs::msix::Data{vector}, vector);
      write_bar(slot, regs::msix::Control{.masked = false}, vector);
      write_bar(slot, ring::AddressLow{address_of(Queue{index})}, index);
      write_bar(slot, ring::Control{true, 12, vector}, index);
    }
    run();
  }

  void post(Queue queue, wire::ConstBytes body) {
    const entries::Entry entry{.length = static_cast<std::uint32_t>(body.size()),
                               .port = PortNumber{1}};
    const std::uint32_t end = positions[raw(queue)] + entries::bytes_in_ring(entry);
    std::ranges::for_each(entries::encode(entry), [&](auto byte) { next_byte(queue) = byte; });
    std::ranges::for_each(body, [&](auto byte) { next_byte(queue) = byte; });
    write_bar(slot, ring::Doorbell{positions[raw(queue)] = end}, raw(queue));
  }

  // The bodies of all that has landed.
  std::vector<wire::Mad> take(Queue queue) {
    std::vector<wire::Mad> bodies;
    while (positions[raw(queue)] != word_at(address_of(queue))) {
      std::array<std::uint8_t, entries::kBytesOf<entries::Entry>> header{};
      std::ranges::generate(header, [&] { return next_byte(queue); });
      std::generate_n(bodies.emplace_back().begin(), entries::load<entries::Entry>(header).length,
                      [&] { return next_byte(queue); });
    }
    write_bar(slot, ring::Doorbell{positions[raw(queue)]}, raw(queue));
    return bodies;
  }

  template <class Command>
  void submit(const Command& request, wire::AttributeId id = Command::kId) {
    wire::Mad mad{};
    wire::mad::kMethod.set(mad, wire::Method::kSet);
    wire::mad::kAttribute.set(mad, id);
    command::put(mad, request);
    post(Queue::kCommandToNic, mad);
  }

  // A UD QP in RTS, with an address handle for the other host.
  void create_qp(const RingPlace& cq_ring = kCqRing) {
    using namespace qp_attribute;
    const Lid peer =
        session.platform().port({scenario.topology.hosts()[0], PortNumber{1}}).lid_with(0);
    submit(command::CreateCq{kCq, kDriverSpace, cq_ring});
    submit(command::CreateAddress{ContextNumber{1}, {}, {.dlid = peer}});
    submit(command::CreateQp{
        kQp, kDriverSpace, {}, QpType::kUd, true, kCq, kCq, kNoContext, kSendRing, kReceiveRing});
    submit(command::ModifyQp{kQp, kState | kPKeyIndex | kPort | kQKey, {}, {QpState::kInit}});
    submit(command::ModifyQp{kQp, kState, {}, {QpState::kRtr}});
    submit(command::ModifyQp{kQp, kState | kSendPsn, {}, {QpState::kRts}});
    run(microseconds(300));
    const std::vector<wire::Mad> replies = take(Queue::kCommandToHost);
    BOOST_TEST_REQUIRE(replies.size() == 6U);
    for (const wire::Mad& reply : replies) {
      BOOST_TEST_REQUIRE((wire::mad::kStatus.get(reply) == wire::MadStatus::kOk));
    }
  }

  void send(unsigned datagrams) {
    std::uint32_t index = word_at(kSendRing.address + RingLayout::kProducerOffset);
    for (; datagrams > 0; --datagrams, index = (index + 1) & kSendRing.capacity()) {
      store(kSendRing.address + RingLayout::kBytes + std::uint64_t{index} * kSendRing.slot_bytes(),
            entries::SendRequest{.opcode = raw(WorkOpcode::kSend),
                                 .datagram = {.qp = 0x1000, .address_handle = ContextNumber{1}},
                                 .length = 32});
    }
    store(kSendRing.address + RingLayout::kProducerOffset, index);
    write_bar(slot, regs::bar::QpDoorbell{raw(kQp)});
  }
  std::uint32_t completions() const {
    return word_at(kCqRing.address + RingLayout::kProducerOffset);
  }

  // Exactly one error has been reported since the last call.
  void expect(Error error, std::uint32_t number, std::uint64_t detail = 0) {
    BOOST_TEST_CONTEXT(name_of(error) << ' ' << number) {
      run();
      std::vector<entries::Event> errors;
      for (const wire::Mad& body : take(Queue::kEvents)) {
        if (const auto event = entries::load<entries::Event>(body);
            event.kind == entries::EventKind::kError) {
          errors.push_back(event);
        }
      }
      BOOST_TEST_REQUIRE(errors.size() == 1U);
      BOOST_TEST(name_of(Error{errors[0].code}) == name_of(error));
      BOOST_TEST(errors[0].number == number);
      BOOST_TEST(errors[0].detail == detail);
      BOOST_TEST(read_bar<regs::bar::Error>().code == raw(error));
      BOOST_TEST(read_bar<regs::bar::ErrorNumber>().value == number);
    }
  }

  formats::Scenario scenario;
  Session session{scenario};
  NodeIndex node = scenario.topology.hosts()[1];
  std::shared_ptr<FlatMemory> memory = std::make_shared<FlatMemory>();
  driver::PciSlot& slot = session.hosts().driver(node).device.function()->lend(*this, memory);
  std::array<std::uint32_t, ring::kWindow.instances> positions{};
  std::vector<std::uint32_t> interrupts;
};

command::CreateAddress address_numbered(std::uint32_t number) {
  return {.number = ContextNumber{number}};
}

// The reset comes at each stage of the commands and the sends in turn.
void check_resets(const std::string& cpu) {
  BareDriver host({"firmware.cpu=" + cpu});
  const Lid lid = host.port().lid_with(0);
  for (Picoseconds delay; delay < microseconds(12); delay += nanoseconds(130)) {
    host.create_qp();
    host.send(7);
    for (std::uint32_t number = 2; number < 10; ++number) {
      host.submit(address_numbered(number));
    }
    host.run(delay);
    host.set_up();
    BOOST_TEST(host.read_bar<regs::bar::Status>().ready);
    BOOST_TEST(host.session.platform().nic(host.node).host_queues().context_count() == 0U);
    BOOST_TEST(host.take(Queue::kCommandToHost).empty());
    BOOST_TEST(host.take(Queue::kEvents).empty());
    BOOST_TEST(host.completions() == 0U);
    BOOST_TEST((host.port().state() == PortState::kActive && host.port().lid_with(0) == lid));
  }
  BOOST_TEST(!host.session.has_failed());
}

struct ForeignFunction final : sc_core::sc_module {
  explicit ForeignFunction(const sc_core::sc_module_name& name) : sc_module(name) {
    registers.register_b_transport(this, &ForeignFunction::b_transport);
  }

  void b_transport(tlm::tlm_generic_payload& access, sc_core::sc_time& /*delay*/) {
    wait(100, sc_core::SC_NS);
    ++(access.is_write() ? writes : reads);
    entries::store({access.get_data_ptr(), access.get_data_length()}, std::uint32_t{0x0001'1234});
    access.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  tlm_utils::simple_target_socket<ForeignFunction> registers{"registers"};
  tlm_utils::simple_initiator_socket<ForeignFunction> dma{"dma"};
  unsigned reads = 0;
  unsigned writes = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_wrong_register_access_is_named, BareDriver) {
  BOOST_TEST(read(pci::kBarAddress + 0x800) == pci::kNoAnswer);
  expect(Error::kBadRegister, 0x800);
  write_bar(slot, regs::bar::Version{});
  expect(Error::kBadRegister, 4);
  write_bar(slot, ring::Control{true, 8}, 9);
  expect(Error::kBadRegister, ring::Control::kPlace.address(9));

  write_bar(slot, regs::bar::QpDoorbell{0x1234});
  expect(Error::kBadDoorbell, 0x100, 0x1234);
  write_bar(slot, regs::bar::CqDoorbell{5});
  expect(Error::kBadDoorbell, 0x104, 5);
  for (const std::uint32_t position : {8U, 0U - 16}) {
    write_bar(slot, ring::Doorbell{position});
    expect(Error::kBadDoorbell, ring::Doorbell::kPlace.address(), position);
  }

  write_bar(slot, ring::Doorbell{kRingBytes + 16});
  expect(Error::kQueueOverrun, raw(Queue::kCommandToNic), kRingBytes + 16);
  write_bar(slot, ring::Doorbell{16}, raw(Queue::kQp1ToHost));
  expect(Error::kQueueOverrun, raw(Queue::kQp1ToHost), 16);
  BOOST_TEST(read_bar<regs::bar::Error>().count == 9);
  create_qp();
}

BOOST_FIXTURE_TEST_CASE(a_wrong_entry_is_named, BareDriver) {
  const wire::Mad zeros{};
  post(Queue::kCommandToNic, std::span(zeros).first(100));
  expect(Error::kBadEntry, raw(Queue::kCommandToNic), 0);
  post(Queue::kQp1ToNic, zeros);  // to QP 0
  expect(Error::kBadEntry, raw(Queue::kQp1ToNic), 0);

  submit(address_numbered(1), wire::AttributeId{0xFF77});
  expect(Error::kUnknownCommand, 0xFF77);
  submit(address_numbered(0));
  expect(Error::kRefusedCommand, raw(command::CreateAddress::kId));
  post(Queue::kOffloadToNic, std::array<std::uint8_t, 16>{0x7E, 1, 2, 3});
  expect(Error::kBadWorkRequest, 0x7E01'0203);

  write_bar(slot, ring::AddressLow{0x100'0000}, raw(Queue::kQp0ToNic));
  write_bar(slot, ring::Control{true, 12}, raw(Queue::kQp0ToNic));
  write_bar(slot, ring::Doorbell{272}, raw(Queue::kQp0ToNic));
  expect(Error::kDmaFault, raw(kDriverSpace), 0x100'0040);
}

BOOST_FIXTURE_TEST_CASE(a_full_completion_queue_is_named, BareDriver) {
  create_qp({kCqRing.address, 1, 6});
  send(2);
  expect(Error::kRingOverrun, raw(kCq));
}

// Flushing a ring takes a step for each slot.
BOOST_FIXTURE_TEST_CASE(an_oversized_ring_is_refused, BareDriver) {
  submit(command::CreateCq{kCq, kDriverSpace, kCqRing});
  for (const RingPlace shape : {RingPlace{0, 17, 8}, {0, 32 + 3, 8}, {0, 3, 16 + 8}}) {
    submit(command::CreateSrq{kCq, kDriverSpace, shape});
    expect(Error::kRefusedCommand, raw(command::CreateSrq::kId));
    for (const auto& [sends, receives] : {std::pair(shape, kReceiveRing), {kSendRing, shape}}) {
      submit(command::CreateQp{
          kQp, kDriverSpace, {}, QpType::kUd, true, kCq, kCq, kNoContext, sends, receives});
      expect(Error::kRefusedCommand, raw(command::CreateQp::kId));
    }
    take(Queue::kCommandToHost);
  }
  submit(command::CreateCq{ContextNumber{2}, kDriverSpace, {0, 23, 6}});
  expect(Error::kRefusedCommand, raw(command::CreateCq::kId));
}

BOOST_FIXTURE_TEST_CASE(a_masked_interrupt_stays_pending, BareDriver) {
  for (std::uint32_t number = 1; const bool mask_all : {false, true}) {
    interrupts.clear();
    configure(config::MsixControl{.mask_all = mask_all, .enable = true});
    write_bar(slot, regs::msix::Control{.masked = !mask_all});
    for (int command = 0; command < 2; ++command) {
      submit(address_numbered(number++));
      run();
    }
    BOOST_TEST(interrupts.empty());
    BOOST_TEST(read_bar<regs::msix_pending::Bits>().value == 1U);
    configure(config::MsixControl{.enable = true});
    write_bar(slot, regs::msix::Control{.masked = false});
    BOOST_TEST(read_bar<regs::msix_pending::Bits>().value == 0U);
    BOOST_TEST(interrupts == std::vector{0U});
  }
}

BOOST_FIXTURE_TEST_CASE(the_bar_can_be_sized_and_moved, BareDriver) {
  for (const std::uint32_t half : {0x10U, 0x14U}) {
    slot.write(half, UINT32_MAX);
  }
  BOOST_TEST(read(0x10) == 0xFFFF'C004);  // 16 KiB, with a 64-bit address
  BOOST_TEST(read(0x14) == UINT32_MAX);
  slot.write(0x10, 0x8000'0000);
  slot.write(0x14, 0);
  BOOST_TEST(read(0x8000'0000) == 0x4E42'5256U);
  BOOST_TEST(read(pci::kBarAddress) == pci::kNoAnswer);
  configure(config::Command{.memory = false});
  BOOST_TEST(read(0x8000'0000) == pci::kNoAnswer);
}

BOOST_AUTO_TEST_CASE(a_reset_leaves_nothing_with_native_firmware) {
  check_resets("native");
}

BOOST_AUTO_TEST_CASE(a_reset_leaves_nothing_with_riscv_firmware) {
  check_resets("riscv");
}

// The driver arms and polls at each moment from before the completion until after it.
BOOST_FIXTURE_TEST_CASE(arming_misses_no_completion, BareDriver) {
  create_qp();
  unsigned found_by_polling = 0;
  unsigned found_by_event = 0;
  for (Picoseconds delay; delay < microseconds(2); delay += nanoseconds(17)) {
    const std::uint32_t before = completions();
    send(1);
    run(delay);
    write_bar(slot, regs::bar::CqDoorbell{raw(kCq)});
    const bool polled = completions() != before;
    run();
    const std::size_t events = take(Queue::kEvents).size();
    BOOST_TEST((polled || events == 1));
    ++(polled ? found_by_polling : found_by_event);
  }
  BOOST_TEST(found_by_polling > 0U);
  BOOST_TEST(found_by_event > 0U);
}

// The host reads no reply until the NIC has stopped taking commands.
BOOST_FIXTURE_TEST_CASE(full_rings_push_back_without_loss, BareDriver) {
  constexpr std::uint32_t kEntryBytes = 16 + wire::kMadBytes;
  constexpr std::uint32_t kMostCommands = 100'000;
  const auto has_room = [this] {
    return positions[0] + kEntryBytes - word_at(address_of(Queue::kCommandToNic)) <= kRingBytes;
  };
  std::uint32_t posted = 0;
  for (; has_room() && posted < kMostCommands; run()) {
    while (has_room()) {
      submit(address_numbered(++posted));
    }
  }
  BOOST_TEST_REQUIRE(posted < kMostCommands);
  std::uint32_t answered = 0;
  for (std::vector<wire::Mad> replies; !(replies = take(Queue::kCommandToHost)).empty(); run()) {
    for (const wire::Mad& reply : replies) {
      BOOST_TEST_REQUIRE(raw(command::get<command::CreateAddress>(reply).number) == ++answered);
    }
  }
  BOOST_TEST(answered == posted);
  BOOST_TEST(read_bar<regs::bar::Error>().count == 0);
}

BOOST_AUTO_TEST_CASE(an_unknown_function_leaves_its_host_without_a_device) {
  const auto scenario = formats::load_scenario("star:hosts=2", {}, formats::BareTopology::kIdle);
  const NodeIndex node = scenario.topology.hosts()[1];
  std::optional<ForeignFunction> function;
  Session session(scenario, {.attach_modules = [&](Platform& platform) {
                    function.emplace("foreign");
                    platform.plug_function(node, function->registers, function->dma);
                  }});
  bool is_known = false;
  driver::DeviceState& state = session.hosts().driver(node).state;
  state.when_known([&is_known] { is_known = true; });
  session.run_until(session.now() + microseconds(100));
  BOOST_TEST(is_known);
  BOOST_TEST(state.ports().empty());
  BOOST_TEST(function->reads == 1U);
  BOOST_TEST(function->writes == 0U);
}

}  // namespace verbena::platform
