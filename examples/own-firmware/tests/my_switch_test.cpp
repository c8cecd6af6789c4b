// Unit tests of my_switch.cpp. `ctest` runs them on both of its images.

#include "verbena/cosim/testing/firmware_test.hpp"

using verbena::testing::FirmwareBench;
using verbena::wire::MadStatus;

constexpr verbena::wire::AttributeId kRouteStatistics{0xFF10};
constexpr verbena::wire::Field<> kBlocksWritten{0, 32};

VERBENA_TEST(it_counts_the_blocks_that_the_manager_writes) {
  FirmwareBench bench("sw0", "star:hosts=70");  // a block has 64 LIDs
  VERBENA_CHECK_EQUAL(kBlocksWritten.get(bench.get(kRouteStatistics).data), 2);
  VERBENA_CHECK_EQUAL(bench.log().back(), "wrote forwarding block 1");
}

VERBENA_TEST(a_set_clears_the_statistics) {
  FirmwareBench bench("sw0");
  VERBENA_CHECK_EQUAL(bench.set(kRouteStatistics, 0, {}).status, MadStatus::kOk);
  VERBENA_CHECK_EQUAL(kBlocksWritten.get(bench.get(kRouteStatistics).data), 0);
}

VERBENA_TEST(a_modifier_is_refused) {
  FirmwareBench bench("sw0");
  VERBENA_CHECK_EQUAL(bench.get(kRouteStatistics, 1).status, MadStatus::kInvalidValue);
}

VERBENA_TEST(a_pulled_cable_still_raises_its_trap) {
  using namespace verbena::wire::notice;
  FirmwareBench bench("sw0");
  const std::size_t before = bench.traps().size();
  bench.platform().unplug(bench.port(2));
  bench.run_for(verbena::milliseconds(1));
  VERBENA_CHECK(bench.peek<verbena::regs::port::LinkControl>(2).state == verbena::PortState::kDown);
  VERBENA_CHECK_EQUAL(bench.traps().size(), before + 1);
  VERBENA_CHECK_EQUAL(kTrap.get(bench.traps().back()), Trap::kLinkStateChanged);
}
