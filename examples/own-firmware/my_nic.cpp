// A NIC with a rate algorithm of its own: additive increase, multiplicative decrease. To try it:
//   verbena run parking-lot.toml --set congestion.control=ib --set firmware.nic=build/my_nic.so

#include "verbena/firmware/hal/image.hpp"
#include "verbena/firmware/nic/nic_firmware.hpp"

namespace {

using verbena::firmware::Limiter;
using verbena::firmware::NicFirmware;
using verbena::firmware::RateEvent;

constexpr verbena::Picoseconds kRound = verbena::microseconds(50);
constexpr std::uint32_t kStepsToLineRate = 256;

class MyNic final : public NicFirmware {
 public:
  using NicFirmware::NicFirmware;

 private:
  // Once a round, the rate falls by an eighth if a BECN came, and otherwise rises by a step.
  void decide_rate(const RateEvent& event, Limiter& limiter) override {
    std::uint32_t& mbps = limiter.state[0];
    std::uint32_t& becns = limiter.state[1];
    becns += event.becns;
    if (event.opened) {
      mbps = event.line_mbps;
    } else if (!event.alarm) {
      return;
    }
    mbps = becns > 0 ? mbps - mbps / 8 : mbps + event.line_mbps / kStepsToLineRate;
    becns = 0;
    limiter.set_rate(mbps, event.line_mbps);
    limiter.alarm_in = kRound;
    limiter.close = mbps >= event.line_mbps;
  }
};

}  // namespace

VERBENA_FIRMWARE(MyNic)
