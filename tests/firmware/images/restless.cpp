// A switch that is never idle. It keeps a timer of 10 ms and logs each tick. If its name starts
// with "poll", it also never returns from boot, and polls for its work.

#include "verbena/firmware/hal/image.hpp"
#include "verbena/firmware/switch/switch_firmware.hpp"

namespace {

using namespace verbena;

constexpr std::uint32_t kPoll = 0x6C6C'6F70;  // "poll", as a little-endian word
constexpr Picoseconds kPeriod = milliseconds(10);

std::uint32_t ticks = 0;  // each chip has its own

class Restless final : public firmware::SwitchFirmware {
 public:
  using SwitchFirmware::SwitchFirmware;

  void boot() override {
    SwitchFirmware::boot();
    due_ = hal().now() + kPeriod;
    hal().set_timer(due_);
    if (hal().read_word(regs::node::Description::kPlace.address()) == kPoll) {
      poll_for_ever();
    }
  }

  void interrupt() override {
    SwitchFirmware::interrupt();
    hal().set_timer(due_);
  }

  void timer_expired() override {
    SwitchFirmware::timer_expired();
    if (hal().now() >= due_) {
      hal().log("tick", ++ticks);
      due_ += kPeriod;
    }
    hal().set_timer(due_);
  }

 private:
  void poll_for_ever() {
    for (;;) {
      hal().feed_watchdog();
      if (hal().read<regs::node::InterruptStatus>().encode() != 0) {
        interrupt();
      }
      if (hal().now() >= due_) {
        timer_expired();
      }
    }
  }

  Picoseconds due_;
};

}  // namespace

VERBENA_FIRMWARE(Restless)
