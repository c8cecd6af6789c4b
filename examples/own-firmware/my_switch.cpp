// A switch with one more attribute, RouteStatistics (0xFF10), which tells how much the subnet
// manager has written to the forwarding table. A Set clears it. To read it:
//   verbena up star:hosts=2 --set firmware.switch=build/my_switch.elf &
//   verbena exec -- smpdump -D 0,1 0xff10

#include "verbena/firmware/hal/image.hpp"
#include "verbena/firmware/switch/switch_firmware.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"

namespace {

using verbena::firmware::SmpRequest;
using verbena::firmware::SwitchFirmware;
using verbena::wire::MadStatus;

// Vendors have the ids from 0xFF00. A field is a bit offset and a width.
namespace route_statistics {
constexpr verbena::wire::AttributeId kId{0xFF10};
constexpr verbena::wire::Field<> kBlocksWritten{0, 32};
constexpr verbena::wire::Field<> kLastBlock{32, 16};
constexpr verbena::wire::Field<> kLastArrivalPort{48, 16};
}  // namespace route_statistics

class MySwitch final : public SwitchFirmware {
 public:
  using SwitchFirmware::SwitchFirmware;

 private:
  struct Statistics {
    std::uint32_t blocks_written = 0;
    std::uint32_t last_block = 0;
    verbena::PortNumber last_arrival_port{};
  };

  MadStatus handle_smp(const SmpRequest& request) override {
    if (request.attribute() == route_statistics::kId) {
      return answer_statistics(request);
    }
    const MadStatus status = SwitchFirmware::handle_smp(request);
    if (request.attribute() == verbena::wire::linear_table::kId && request.is_set() &&
        status == MadStatus::kOk) {
      statistics_ = {statistics_.blocks_written + 1, request.modifier(), request.arrival_port};
      hal().log("wrote forwarding block", request.modifier());
    }
    return status;
  }

  MadStatus answer_statistics(const SmpRequest& request) {
    using namespace route_statistics;
    if (request.modifier() != 0) {
      return MadStatus::kInvalidValue;
    }
    if (request.is_set()) {
      statistics_ = {};
    }
    const verbena::wire::Bytes data = request.answer();
    kBlocksWritten.set(data, statistics_.blocks_written);
    kLastBlock.set(data, statistics_.last_block);
    kLastArrivalPort.set(data, raw(statistics_.last_arrival_port));
    return MadStatus::kOk;
  }

  Statistics statistics_;
};

}  // namespace

VERBENA_FIRMWARE(MySwitch)
