#include "scheduler.h"

#include <stdbool.h>

#include "verbena/firmware/regs/chip.h"
#include "verbena/firmware/riscv/system.h"

#define NEVER UINT64_MAX
#define CAUSE_ECALL 11U
#define CAUSE_TIMER 0x80000007U
#define CAUSE_EXTERNAL 0x8000000BU

enum { MOST_TASKS = 4, FRAME_WORDS = 32 };
enum { MSTATUS_MIE = 1 << 3, MIE_MTIE = 1 << 7, MIE_MEIE = 1 << 11 };

struct task {
  uint32_t* frame; /* its saved registers, with the program counter in the place of x0 */
  uint64_t ready_at;
  bool waits_for_interrupt;
};

/* The one after the last is main(), which has become the idle task. */
static struct task tasks[MOST_TASKS + 1];
static unsigned task_count;
static struct task* running;

void trap_entry(void);
uint32_t* scheduler_switch(uint32_t* frame, uint32_t cause);

void task_create(void (*entry)(void), uint32_t* stack, size_t words) {
  if (task_count == MOST_TASKS) {
    verbena_exit(1);
  }
  uint32_t* const frame = stack + words - FRAME_WORDS;
  frame[0] = (uint32_t)(uintptr_t)entry;
  tasks[task_count++] = (struct task){.frame = frame};
}

void scheduler_start(void) {
  running = &tasks[task_count];
  __asm__ volatile("csrw mtvec, %0" ::"r"(trap_entry) : "memory");
  __asm__ volatile("csrs mie, %0" ::"r"(MIE_MTIE));
  scheduler_unlock(); /* mtimecmp starts at 0, so the timer interrupts at once */
  for (;;) {
    __asm__ volatile("wfi"); /* which also feeds the watchdog */
  }
}

void scheduler_lock(void) {
  __asm__ volatile("csrc mstatus, %0" ::"r"(MSTATUS_MIE) : "memory");
}

void scheduler_unlock(void) {
  __asm__ volatile("csrs mstatus, %0" ::"r"(MSTATUS_MIE) : "memory");
}

uint64_t time_now(void) {
  for (;;) {
    const uint32_t high = verbena_read(VERBENA_CLINT_MTIME_HIGH);
    const uint32_t low = verbena_read(VERBENA_CLINT_MTIME_LOW);
    if (verbena_read(VERBENA_CLINT_MTIME_HIGH) == high) {
      return (uint64_t)high << 32 | low;
    }
  }
}

static void block(uint64_t until, bool for_interrupt) {
  scheduler_lock();
  running->ready_at = until;
  running->waits_for_interrupt = for_interrupt;
  if (for_interrupt) {
    __asm__ volatile("csrs mie, %0" ::"r"(MIE_MEIE));
  }
  __asm__ volatile("ecall" ::: "memory");
}

void task_sleep_until(uint64_t ticks) {
  block(ticks, false);
}

void task_wait_for_interrupt(void) {
  block(NEVER, true);
}

/* The PLIC's line stays high until that task has claimed its source, so it is masked until then. */
static void wake_interrupt_task(void) {
  __asm__ volatile("csrc mie, %0" ::"r"(MIE_MEIE));
  for (unsigned i = 0; i < task_count; ++i) {
    if (tasks[i].waits_for_interrupt) {
      tasks[i].ready_at = 0;
    }
  }
}

/* trap_entry calls this with the registers of the task that ran, and resumes the one returned. */
uint32_t* scheduler_switch(uint32_t* frame, uint32_t cause) {
  running->frame = frame;
  if (cause == CAUSE_ECALL) {
    frame[0] += 4;
  } else if (cause == CAUSE_EXTERNAL) {
    wake_interrupt_task();
  } else if (cause != CAUSE_TIMER) {
    verbena_report_trap();
  }
  /* The timer is set for the first task that would preempt the chosen one. */
  const uint64_t now = time_now();
  uint64_t preempt_at = NEVER;
  for (running = tasks; running->ready_at > now; ++running) {
    preempt_at = running->ready_at < preempt_at ? running->ready_at : preempt_at;
  }
  verbena_write(VERBENA_CLINT_MTIMECMP_HIGH, (uint32_t)(preempt_at >> 32));
  verbena_write(VERBENA_CLINT_MTIMECMP_LOW, (uint32_t)preempt_at);
  return running->frame;
}
