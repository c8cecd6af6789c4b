/* A small preemptive scheduler with fixed priorities and no periodic tick. */
#ifndef SCHEDULER_H
#define SCHEDULER_H

#include <stddef.h>
#include <stdint.h>

enum { TICKS_PER_MILLISECOND = 10000 }; /* of the CLINT's mtime */

/* A task that was created earlier goes first. `entry` must not return, and `stack` must be aligned
 * to 16 bytes. */
void task_create(void (*entry)(void), uint32_t* stack, size_t words);
__attribute__((noreturn)) void scheduler_start(void);

uint64_t time_now(void);
void task_sleep_until(uint64_t ticks);
/* Until the PLIC has a source to claim. Only one task may do this. */
void task_wait_for_interrupt(void);

/* Between these two, no other task runs. */
void scheduler_lock(void);
void scheduler_unlock(void);

#endif
