/* What Verbena's start-up code and runtime give a RISC-V image. */
#ifndef VERBENA_FIRMWARE_RISCV_SYSTEM_H
#define VERBENA_FIRMWARE_RISCV_SYSTEM_H

#ifdef __cplusplus
extern "C" {
#endif

/* Ends the run with a firmware-exit finding, as a return from main() does. */
__attribute__((noreturn)) void verbena_exit(int code);

/* Ends the run with a firmware-crash finding for the trap that is being handled. It is the trap
 * handler until the image sets mtvec, and a handler of the image's own may call it. */
__attribute__((noreturn)) void verbena_report_trap(void);

#ifdef __cplusplus
}
#endif

#endif
