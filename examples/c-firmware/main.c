/* A switch in plain C, with two tasks. One runs Verbena's management agents, and the other disables
 * a port whose cable has gone bad. bad-cable.toml shows it at work. */

#include "console.h"
#include "link_guard.h"
#include "scheduler.h"
#include "verbena/firmware/regs/chip.h"
#include "verbena/firmware/riscv/agent.h"

enum { AGENT_STACK_WORDS = 1024, GUARD_STACK_WORDS = 512 };

static _Alignas(16) uint32_t agent_stack[AGENT_STACK_WORDS];
static _Alignas(16) uint32_t guard_stack[GUARD_STACK_WORDS];

static void enable_interrupt(uint32_t source) {
  verbena_write(VERBENA_PLIC_PRIORITY(source), 1);
  verbena_write(VERBENA_PLIC_ENABLE, verbena_read(VERBENA_PLIC_ENABLE) | 1U << source);
}

static void agent_task(void) {
  verbena_agent_start_switch();
  enable_interrupt(VERBENA_PLIC_CLAIM_SOURCE_CHIP);
  enable_interrupt(VERBENA_PLIC_CLAIM_SOURCE_ALARM);
  for (;;) {
    task_wait_for_interrupt();
    const uint32_t source = verbena_read(VERBENA_PLIC_CLAIM);
    /* A long sweep can keep the idle task, and its WFI, from running. */
    do {
      verbena_write(VERBENA_CPU_WATCHDOG_FEED, 0);
    } while (verbena_agent_serve());
    verbena_write(VERBENA_PLIC_CLAIM, source);
  }
}

int main(void) {
  console_text("c_switch is starting\n");
  task_create(agent_task, agent_stack, AGENT_STACK_WORDS);
  task_create(link_guard_task, guard_stack, GUARD_STACK_WORDS);
  scheduler_start();
}
