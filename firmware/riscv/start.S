// Reset and traps. Interrupts are on only in the idle loop, which keeps nothing in registers, so
// the handler saves none. There is no thread-local storage, so tp is the handler's own.

#define MSTATUS_MIE (1 << 3)
#define MSTATUS_MPIE (1 << 7)
#define MIE_MTIE (1 << 7)
#define MIE_MEIE (1 << 11)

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
  la t0, trap_entry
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

  call verbena_boot
  li t0, MIE_MTIE | MIE_MEIE
  csrw mie, t0
  .cfi_endproc
  .size _start, . - _start

// Interrupts are off again after each, so each passes one WFI, which feeds the watchdog.
  .type idle, @function
idle:
  .cfi_startproc
  .cfi_undefined ra
  wfi
  csrsi mstatus, MSTATUS_MIE
  j idle
  .cfi_endproc
  .size idle, . - idle

  .balign 4
  .type trap_entry, @function
trap_entry:
  .cfi_startproc
  .cfi_undefined ra
  csrr tp, mcause
  bgez tp, exception
  mv a0, tp
  call verbena_interrupt
  li t0, MSTATUS_MPIE
  csrc mstatus, t0
  mret
  .cfi_endproc
  .size trap_entry, . - trap_entry

// The stack may be what failed, and a debugger wants the registers as they were.
  .type exception, @function
exception:
  .cfi_startproc
  .cfi_signal_frame
  .cfi_return_column 4096 + 0x341  // DWARF's number for mepc
  .cfi_same_value ra
  lw tp, verbena_trap_register
  sw zero, 0(tp)
1:
  j 1b
  .cfi_endproc
  .size exception, . - exception
