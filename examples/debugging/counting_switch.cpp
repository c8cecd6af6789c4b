// Switch firmware with a fault, which docs/debugging-walkthrough.md finds.

#include <array>

#include "verbena/firmware/hal/image.hpp"
#include "verbena/firmware/switch/switch_firmware.hpp"

using namespace verbena;

// Counts the routes that were set to each port, and lets the operator hide the table from Gets.
class CountingSwitch final : public firmware::SwitchFirmware {
 public:
  using SwitchFirmware::SwitchFirmware;

 private:
  static constexpr wire::AttributeId kRouteCounts{0xFF20};
  static constexpr wire::AttributeId kHideRoutes{0xFF21};

  wire::MadStatus handle_smp(const firmware::SmpRequest& request) override {
    if (request.attribute() == kRouteCounts && request.modifier() < routes_.size()) {
      request.answer()[0] = routes_[request.modifier()];
      return wire::MadStatus::kOk;
    }
    if (request.attribute() == kHideRoutes && request.is_set()) {
      hidden_ = request.data()[0];
      return wire::MadStatus::kOk;
    }
    if (request.attribute() == wire::linear_table::kId) {
      if (request.is_set()) {
        count_routes(request.data());
      } else if (hidden_ != 0) {
        hal().log("routes are hidden", hidden_);
        return wire::MadStatus::kUnsupportedMethod;
      }
    }
    return SwitchFirmware::handle_smp(request);
  }

  void count_routes(wire::ConstBytes ports) {
    for (const std::uint8_t port : ports) {
      ++routes_[port];
    }
  }

  std::array<std::uint8_t, kMaxPorts + 1> routes_{};
  std::uint8_t hidden_ = 0;
};

VERBENA_FIRMWARE(CountingSwitch)
