// A switch that, when its forwarding table is written, has the fault that its name says. The test
// finds each fault's line by the comment on it.

#include <string_view>

#include "verbena/firmware/hal/image.hpp"
#include "verbena/firmware/regs/chip.h"
#include "verbena/firmware/regs/port.hpp"
#include "verbena/firmware/switch/switch_firmware.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"

namespace {

using namespace verbena;

constexpr std::uint32_t kTwin = 0x6E69'7774;  // a name that starts with "twin"

unsigned boots = 0;
volatile unsigned one = 1;
void (*volatile nowhere)() = nullptr;
std::array<std::uint8_t, 4> four;

// NOLINTNEXTLINE(misc-no-recursion)
[[gnu::noinline]] unsigned descend(unsigned depth) {
  const volatile unsigned kept = depth;
  return one == 0 ? 0 : descend(depth + 1) + kept;
}

class Faulty final : public firmware::SwitchFirmware {
 public:
  using SwitchFirmware::SwitchFirmware;

  void boot() override {
    VERBENA_ASSERT(++boots == 1);  // each chip has its own, anew after a reset
    SwitchFirmware::boot();
    if (hal().read_word(regs::node::Description::kPlace.address()) == kTwin) {
      misbehave("bounds");
    }
  }

 private:
  wire::MadStatus handle_smp(const firmware::SmpRequest& request) override {
    if (request.attribute() == wire::linear_table::kId) {
      std::array<std::uint8_t, 64> name{};
      hal().read_bytes(regs::node::Description::kPlace.address(), name);
      misbehave(reinterpret_cast<const char*>(name.data()));
    }
    return SwitchFirmware::handle_smp(request);
  }

  // clang-format off
  [[gnu::noinline]] void misbehave(std::string_view fault) {
    const Picoseconds later = hal().now() + nanoseconds(11'000'000);
    if (fault == "trap") {
      __builtin_trap();  // trap
    } else if (fault == "jump") {
      nowhere();  // jump
    } else if (fault == "assertion") {
      VERBENA_ASSERT(one + one == 3);  // assertion
    } else if (fault == "overflow") {
      descend(0);
    } else if (fault == "unmapped") {
      hal().write_word(0x7000'0000, 1);  // unmapped
    } else if (fault == "readonly") {
      hal().write_word(regs::node::Vendor::kPlace.address(), 1);  // readonly
    } else if (fault == "width") {
      verbena_write8(VERBENA_NODE_INTERRUPT_ENABLE, 1);  // width
    } else if (fault == "index") {
      hal().read<regs::node::LinkEvents>({}, 7 + one);  // index
    } else if (fault == "code") {
      hal().write_word(regs::port::LinkControl::kPlace.address(1), 0x10107);  // code
    } else if (fault == "null") {
      hal().write_word(0x24, 0);  // null
    } else if (fault == "poll") {
      while (hal().read<regs::node::Vendor>().id != 0xBAD) {}  // poll
    } else if (fault == "wait") {
      while (hal().now() < later) {}  // wait
    } else if (fault == "spin") {
      while (one == 1) {}  // spin
    } else if (fault == "fed") {
      while (hal().now() < later) { hal().feed_watchdog(); }
    } else if (fault == "bounds") {
      std::uint8_t* const volatile bytes = four.data();
      bytes[3 + one] = 1;  // bounds
    } else if (fault == "shift") {
      one = 1U << (31 + one);  // shift
    }
  }
  // clang-format on
};

}  // namespace

VERBENA_FIRMWARE(Faulty)
