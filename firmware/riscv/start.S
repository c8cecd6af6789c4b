// Reset, and the handler that reports a trap. It calls main(), which is the image's own or else the
// one in firmware_main.cpp.

#include "verbena/firmware/regs/chip.h"

  .cfi_sections .debug_frame
  .section .text.start, "ax"

  .globl _start
  .type _start, @function
_start:
  .cfi_startproc
  .cfi_undefined ra
  .option push
  .option norelax
  la gp, __global_pointer$
  .option pop
  la sp, __stack_top
  la t0, verbena_report_trap
  csrw mtvec, t0

  la t0, __bss_start
  la t1, __bss_end
  j 2f
1:
  sw zero, 0(t0)
  addi t0, t0, 4
2:
  bltu t0, t1, 1b

  la s0, __init_array_start
  la s1, __init_array_end
  j 4f
3:
  lw t0, 0(s0)
  jalr t0
  addi s0, s0, 4
4:
  bltu s0, s1, 3b

  call main
  call verbena_exit
  .cfi_endproc
  .size _start, . - _start

// The stack may be what failed, and a debugger wants the registers as they were. There is no
// thread-local storage, so tp is free.
  .balign 4
  .globl verbena_report_trap
  .type verbena_report_trap, @function
verbena_report_trap:
  .cfi_startproc
  .cfi_signal_frame
  .cfi_return_column 4096 + 0x341  // DWARF's number for mepc
  .cfi_same_value ra
  li tp, VERBENA_CPU_TRAP
  sw zero, 0(tp)
1:
  j 1b
  .cfi_endproc
  .size verbena_report_trap, . - verbena_report_trap
