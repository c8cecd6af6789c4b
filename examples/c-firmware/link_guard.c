#include "link_guard.h"

#include "console.h"
#include "scheduler.h"
#include "verbena/firmware/regs/chip.h"
#include "verbena/firmware/riscv/agent.h"

enum { MOST_PORTS = 254, MOST_ERRORS_IN_A_MILLISECOND = 10 };
enum { TRAP_LOCAL_LINK_INTEGRITY = 129, TRAP_TYPE_URGENT = 1 };

static uint64_t errors_at_last_poll[MOST_PORTS + 1];

/* The counter starts again from 0 when the performance manager clears it. */
static uint32_t take_new_errors(uint32_t port) {
  const uint64_t errors =
      verbena_read64(VERBENA_PORT_COUNTER(port, VERBENA_PORT_COUNTER_CLEAR_INDEX_RCV_ERRORS));
  const uint64_t before = errors >= errors_at_last_poll[port] ? errors_at_last_poll[port] : 0;
  errors_at_last_poll[port] = errors;
  return (uint32_t)(errors - before);
}

static void report_to_manager(uint32_t port) {
  const uint32_t lid =
      verbena_field_get(VERBENA_PORT_ADDRESS_LID, verbena_read(VERBENA_PORT_ADDRESS(0)));
  const struct verbena_trap trap = {
      .number = TRAP_LOCAL_LINK_INTEGRITY,
      .type = TRAP_TYPE_URGENT,
      .details = {0, 0, (uint8_t)(lid >> 8), (uint8_t)lid, (uint8_t)port}};
  /* The agents' task is between two calls whenever this one runs, and must stay so. */
  scheduler_lock();
  verbena_agent_raise_trap(0, &trap);
  scheduler_unlock();
}

static void disable(uint32_t port, uint32_t errors) {
  verbena_write(VERBENA_PORT_PHY_COMMAND(port), 0);
  report_to_manager(port);
  console_text("disabled port ");
  console_number(port);
  console_text(" after ");
  console_number(errors);
  console_text(" errors in 1 ms\n");
}

void link_guard_task(void) {
  const uint32_t ports =
      verbena_field_get(VERBENA_NODE_CHIP_PORTS, verbena_read(VERBENA_NODE_CHIP));
  for (uint64_t next_poll = time_now();;) {
    next_poll += TICKS_PER_MILLISECOND;
    task_sleep_until(next_poll);
    for (uint32_t port = 1; port <= ports; ++port) {
      const uint32_t errors = take_new_errors(port);
      if (errors > MOST_ERRORS_IN_A_MILLISECOND) {
        disable(port, errors);
      }
    }
  }
}
