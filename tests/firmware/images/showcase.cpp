// A switch that uses the part of the HAL that its name says. Tests find lines by their comments.

#include <string_view>

#include "checksum.h"
#include "verbena/firmware/hal/image.hpp"
#include "verbena/firmware/regs/forwarding.hpp"
#include "verbena/firmware/switch/switch_firmware.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"

namespace {

using namespace verbena;

class Showcase final : public firmware::SwitchFirmware {
 public:
  using SwitchFirmware::SwitchFirmware;

  void boot() override {
    SwitchFirmware::boot();
    hal().read_bytes(regs::node::Description::kPlace.address(), name_);
    const std::uint32_t resets = hal().read<regs::node::WatchdogResets>().value;
    if (is_named("timers")) {
      fast_.start(milliseconds(1), milliseconds(2));
      slow_.start(milliseconds(4));
      hal().set_timer(milliseconds(2));
    } else if (is_named("hang")) {
      hal().log("boot after resets:", resets);
      hang_.start(resets == 0 ? milliseconds(1) : kNever);
    } else if (is_named("mixed")) {
      hal().log("checksum", checksum_of_name());
    }
  }

  void timer_expired() override { hal().log("timer_expired", 0); }

 private:
  wire::MadStatus handle_smp(const firmware::SmpRequest& request) override {
    const wire::MadStatus status = SwitchFirmware::handle_smp(request);
    if (request.attribute() == wire::linear_table::kId && request.is_set()) {
      blocks_ = blocks_ + 1;  // each block
      if (is_named("trap")) {
        constexpr std::array<std::uint8_t, 2> kDetails{0xAB, 0xCD};
        raise_trap({}, {.number = 0x1234, .is_vendor_specific = true, .details = kDetails});
      } else if (is_named("misroute")) {
        misroute();
      }
    }
    return status;
  }

  [[gnu::noinline]] void misroute() {
    hal().write_word(regs::forwarding::LinearTable::kPlace.address(), 0x0404'0404);  // wrong ports
  }

  bool is_named(std::string_view name) const {
    return name == reinterpret_cast<const char*>(name_.data());
  }

  void fast() { hal().log("fast", ++fast_ticks_); }

  void slow() {
    hal().log("slow", fast_ticks_);
    fast_.stop();
  }

  void hang() {
    const Picoseconds end = hal().now() + milliseconds(15);
    while (hal().now() < end) {
    }
    hal().log("hung for ms:", 15);
  }

  std::array<std::uint8_t, 64> name_{};
  std::uint32_t fast_ticks_ = 0;
  volatile std::uint32_t blocks_ = 0;
  hal::Timer fast_ = hal::Timer::calling<&Showcase::fast>(hal().timers(), this);
  hal::Timer slow_ = hal::Timer::calling<&Showcase::slow>(hal().timers(), this);
  hal::Timer hang_ = hal::Timer::calling<&Showcase::hang>(hal().timers(), this);
};

}  // namespace

VERBENA_FIRMWARE(Showcase)
