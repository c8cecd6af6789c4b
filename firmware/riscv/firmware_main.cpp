// The main() of an image that has VERBENA_FIRMWARE. Handlers run to completion, so it takes no
// interrupts: it sleeps until the PLIC has one, and claims it.

#include "verbena/firmware/hal/image.hpp"
#include "verbena/firmware/regs/chip.h"
#include "verbena/firmware/riscv/core_hal.hpp"

int main() {
  using verbena::hal::core_hal;
  verbena::hal::Firmware& firmware = *verbena::hal::verbena_make_firmware(core_hal);
  core_hal.set_firmware(&firmware);
  firmware.boot();

  constexpr std::uint32_t kChip = VERBENA_PLIC_CLAIM_SOURCE_CHIP;
  constexpr std::uint32_t kAlarm = VERBENA_PLIC_CLAIM_SOURCE_ALARM;
  verbena_write(VERBENA_PLIC_PRIORITY(kChip), 1);
  verbena_write(VERBENA_PLIC_PRIORITY(kAlarm), 1);
  verbena_write(VERBENA_PLIC_ENABLE, 1U << kChip | 1U << kAlarm);
  asm volatile("csrw mie, %0" ::"r"(1U << 11));  // MEIE
  for (;;) {
    asm volatile("wfi");
    const std::uint32_t source = verbena_read(VERBENA_PLIC_CLAIM);
    if (source == kChip) {
      firmware.interrupt();
    } else {
      core_hal.run_due_timer();
    }
    verbena_write(VERBENA_PLIC_CLAIM, source);
  }
}
