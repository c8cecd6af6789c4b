#include "verbena/cosim/platform/module_firmware.hpp"

#include "verbena/cosim/platform/module_agent.hpp"
#include "verbena/firmware/nic/nic_firmware.hpp"
#include "verbena/firmware/switch/switch_firmware.hpp"

namespace verbena::platform {
namespace {

template <class Firmware>
class WithAgent final : public Firmware {
 public:
  WithAgent(hal::Hal& hal, ModuleAgent& agent) : Firmware(hal), agent_(agent) { agent_.reset(); }

 private:
  wire::MadStatus handle_smp(const firmware::SmpRequest& request) override {
    return agent_.answer(request, [this](const firmware::SmpRequest& passed_on) {
      return this->Firmware::handle_smp(passed_on);
    });
  }

  ModuleAgent& agent_;
};

}  // namespace

std::shared_ptr<hal::Firmware> firmware_with_agent(hal::Hal& hal, bool is_switch,
                                                   ModuleAgent& agent) {
  if (is_switch) {
    return std::make_shared<WithAgent<firmware::SwitchFirmware>>(hal, agent);
  }
  return std::make_shared<WithAgent<firmware::NicFirmware>>(hal, agent);
}

}  // namespace verbena::platform
