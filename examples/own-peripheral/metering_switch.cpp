// Switch firmware for sl_meter.sv. It logs each SL that reaches 100 packets, and serves the counts
// in the vendor attribute SlCounts (0xFF30): 16 words, SL 0 first.

#include "sl_meter_regs.hpp"
#include "verbena/firmware/hal/image.hpp"
#include "verbena/firmware/switch/switch_firmware.hpp"

namespace {

using namespace verbena;
namespace meter = regs::sl_meter;

constexpr wire::AttributeId kSlCounts{0xFF30};
constexpr std::uint32_t kThreshold = 100;

class MeteringSwitch final : public firmware::SwitchFirmware {
 public:
  using SwitchFirmware::SwitchFirmware;

  void boot() override {
    SwitchFirmware::boot();
    hal().write(meter::Threshold{kThreshold});
    auto enabled = hal().read<regs::node::InterruptEnable>();
    enabled.peripheral = true;
    hal().write(enabled);
  }

  void interrupt() override {
    if (hal().read<regs::node::InterruptStatus>().peripheral) {
      const auto reached = hal().read<meter::Reached>();
      hal().write(reached);
      for (unsigned sl = 0; sl < meter::Count::kCount; ++sl) {
        if ((reached.sls >> sl & 1) != 0) {
          hal().log("the threshold was reached on SL", sl);
        }
      }
    }
    SwitchFirmware::interrupt();
  }

 private:
  wire::MadStatus handle_smp(const firmware::SmpRequest& request) override {
    if (request.attribute() != kSlCounts) {
      return SwitchFirmware::handle_smp(request);
    }
    if (request.is_set()) {
      return wire::MadStatus::kUnsupportedMethod;
    }
    const wire::Bytes answer = request.answer();
    for (unsigned sl = 0; sl < meter::Count::kCount; ++sl) {
      wire::Field<>{sl * 32, 32}.set(answer, hal().read<meter::Count>({}, sl).value);
    }
    return wire::MadStatus::kOk;
  }
};

}  // namespace

VERBENA_FIRMWARE(MeteringSwitch)
