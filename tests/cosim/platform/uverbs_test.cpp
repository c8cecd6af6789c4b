// What no stock program does to a uverbs file: closing it early, and scribbling on its rings.

#include <random>

#include "fabric.hpp"
#include "verbena/host/driver/device_files.hpp"
#include "verbena/host/driver/uverbs/request.hpp"
#include "verbena/rtl_models/nic/host_bus/host_queues.hpp"

namespace verbena::platform {
namespace {

struct Memory final : HostMemory {
  bool read(std::uint64_t address, wire::Bytes data) override {
    std::ranges::copy(at(address, data.size()), data.begin());
    return true;
  }
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose /*purpose*/) override {
    std::ranges::copy(data, at(address, data.size()).begin());
    return true;
  }
  wire::Bytes at(std::uint64_t address, std::size_t size) {
    BOOST_TEST_REQUIRE((address < bytes.size() && size <= bytes.size() - address));
    ++accesses;
    return wire::Bytes(bytes).subspan(address, size);
  }

  static constexpr std::size_t kRingBytes = 1 << 16;
  std::vector<std::uint8_t> bytes = std::vector<std::uint8_t>(3 * kRingBytes);
  unsigned accesses = 0;
};

// It has asked for a PD, a CQ and a QP, and firmware has yet to answer.
struct Program : Star, driver::Process {
  static constexpr std::uint32_t kDomain = 1;
  static constexpr std::uint32_t kCq = 2;
  static constexpr std::uint32_t kQp = 3;
  static constexpr std::uint64_t kSendRing = Memory::kRingBytes;

  Program() {
    driver::Driver& its_driver = hosts.driver(host(2).node);
    its_driver.state.when_known([] {});
    run(milliseconds(1));
    uverbs = driver::open_file({its_driver, *this, {}, 0}, "uverbs0");
    ask(IB_USER_VERBS_CMD_GET_CONTEXT, ib_uverbs_get_context{});
    ask(IB_USER_VERBS_CMD_ALLOC_PD, ib_uverbs_alloc_pd{});
    ask(IB_USER_VERBS_CMD_CREATE_CQ, ib_uverbs_create_cq{.cqe = 500, .comp_channel = -1});
    ask(IB_USER_VERBS_CMD_CREATE_QP, ib_uverbs_create_qp{.pd_handle = kDomain,
                                                         .send_cq_handle = kCq,
                                                         .recv_cq_handle = kCq,
                                                         .max_send_wr = 100,
                                                         .qp_type = raw(QpType::kRc)});
  }

  template <class Body>
  void ask(std::uint32_t command, const Body& body) {
    const std::string text =
        driver::bytes_of(ib_uverbs_cmd_hdr{command, 2 + sizeof body / 4, 64}, body);
    const std::vector<std::uint8_t> data(text.begin(), text.end());
    if (command == IB_USER_VERBS_CMD_POST_SEND) {
      return uverbs->write(data);
    }
    uverbs->command(data, {},
                    [this](const driver::Outcome& outcome) { successes += outcome.error == 0; });
  }
  std::size_t contexts() { return platform.nic(host(2).node).host_queues().context_count(); }

  std::shared_ptr<HostMemory> memory() override { return its_memory; }
  driver::File* file(driver::Descriptor /*descriptor*/) override { return &events; }
  void deliver(driver::Descriptor /*descriptor*/, std::string /*record*/) override {}
  void set_readable(driver::Descriptor /*descriptor*/, bool /*readable*/) override {}

  std::shared_ptr<Memory> its_memory = std::make_shared<Memory>();
  driver::EventFile events{*this, {}};
  std::unique_ptr<driver::File> uverbs;
  unsigned successes = 0;
};

BOOST_FIXTURE_TEST_CASE(closing_with_commands_under_way_frees_everything, Program) {
  while (contexts() == 0) {
    run(nanoseconds(10));
  }
  BOOST_TEST(successes == 2U);
  uverbs.reset();
  const unsigned accesses = its_memory->accesses;
  run();
  BOOST_TEST(contexts() == 0U);
  BOOST_TEST(its_memory->accesses == accesses);
  BOOST_TEST(its_memory.use_count() == 1);
}

BOOST_FIXTURE_TEST_CASE(random_bytes_in_a_send_ring_are_flushed_within_bounds, Program) {
  using namespace qp_attribute;
  ask(IB_USER_VERBS_CMD_MODIFY_QP,
      ib_uverbs_modify_qp{.qp_handle = kQp,
                          .attr_mask = kState | kPKeyIndex | kPort | kAccess,
                          .qp_state = raw(QpState::kInit),
                          .port_num = 1});
  ask(IB_USER_VERBS_CMD_MODIFY_QP,
      ib_uverbs_modify_qp{.qp_handle = kQp, .attr_mask = kState, .qp_state = raw(QpState::kError)});
  run();
  BOOST_TEST_REQUIRE(successes == 6U);

  // Mostly zeros, so that many opcodes and counts look plausible.
  std::mt19937 random(1);
  for (std::uint8_t& byte : its_memory->at(kSendRing, Memory::kRingBytes)) {
    byte = random() % 4 == 0 ? static_cast<std::uint8_t>(random() % 8) : 0;
  }
  std::ranges::fill(its_memory->at(kSendRing, entries::kBytesOf<entries::RingHeader>), 0xFF);
  ask(IB_USER_VERBS_CMD_POST_SEND, ib_uverbs_post_send{.qp_handle = kQp});
  run();
  BOOST_TEST(its_memory->bytes[entries::Layout<entries::RingHeader>::kProducerOffset] == 127);
}

}  // namespace
}  // namespace verbena::platform
