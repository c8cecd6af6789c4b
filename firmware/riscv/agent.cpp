#include "verbena/firmware/riscv/agent.h"

#include <new>

#include "verbena/firmware/nic/nic_firmware.hpp"
#include "verbena/firmware/riscv/core_hal.hpp"
#include "verbena/firmware/switch/switch_firmware.hpp"

namespace verbena::firmware {
namespace {

using hal::core_hal;

hal::Firmware* running = nullptr;
void (*raise_in_running)(PortNumber end_port, const OwnTrap& trap) = nullptr;
int (*smp_handler)(const verbena_smp* smp) = nullptr;

template <class Base>
class AgentForC final : public Base {
 public:
  static void start() {
    VERBENA_ASSERT(running == nullptr);
    const bool is_on_switch = core_hal.read<regs::node::Chip>().node_type == NodeType::kSwitch;
    VERBENA_ASSERT(is_on_switch == (Base::kChip == NodeType::kSwitch));
    alignas(AgentForC) static std::array<std::uint8_t, sizeof(AgentForC)> storage;
    running = new (storage.data()) AgentForC(core_hal);
    raise_in_running = [](PortNumber end_port, const OwnTrap& trap) {
      static_cast<AgentForC*>(running)->raise_trap(end_port, trap);
    };
    core_hal.set_firmware(running);
    running->boot();
  }

 private:
  using Base::Base;

  wire::MadStatus handle_smp(const SmpRequest& request) override {
    const verbena_smp smp{raw(request.attribute()), request.modifier(), request.is_set(),
                          raw(request.arrival_port), request.data().data()};
    const int status = smp_handler != nullptr ? smp_handler(&smp) : VERBENA_SMP_NOT_HANDLED;
    return status == VERBENA_SMP_NOT_HANDLED ? Base::handle_smp(request)
                                             : static_cast<wire::MadStatus>(status);
  }
};

}  // namespace
}  // namespace verbena::firmware

using namespace verbena;
using namespace verbena::firmware;

void verbena_agent_start_switch() {
  AgentForC<SwitchFirmware>::start();
}

void verbena_agent_start_nic() {
  AgentForC<NicFirmware>::start();
}

bool verbena_agent_serve() {
  VERBENA_ASSERT(running != nullptr);
  if (core_hal.run_due_timer()) {
    return true;
  }
  const bool is_interrupting = (core_hal.read<regs::node::InterruptStatus>().encode() &
                                core_hal.read<regs::node::InterruptEnable>().encode()) != 0;
  if (is_interrupting) {
    running->interrupt();
  }
  return is_interrupting;
}

void verbena_agent_set_smp_handler(int (*handler)(const verbena_smp* smp)) {
  smp_handler = handler;
}

void verbena_agent_raise_trap(std::uint8_t end_port, const verbena_trap* trap) {
  VERBENA_ASSERT(running != nullptr);
  raise_in_running(PortNumber{end_port},
                   {trap->number, trap->is_vendor_specific, trap->type, trap->details});
}
