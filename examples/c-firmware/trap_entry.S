/* Saves the running task's registers on its stack, and resumes the task that scheduler_switch()
 * chooses, in machine mode and with interrupts on. All tasks share gp and tp. */

#define FRAME_BYTES 128
#define MSTATUS_MPP_AND_MPIE 0x1880
#define SAVED 1, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, \
              26, 27, 28, 29, 30, 31

  .text
  .balign 4
  .globl trap_entry
  .type trap_entry, @function
trap_entry:
  addi sp, sp, -FRAME_BYTES
  .irp n, SAVED
  sw x\n, 4 * \n(sp)
  .endr
  csrr t0, mepc
  sw t0, 0(sp)

  mv a0, sp
  csrr a1, mcause
  call scheduler_switch
  mv sp, a0

  lw t0, 0(sp)
  csrw mepc, t0
  li t0, MSTATUS_MPP_AND_MPIE
  csrs mstatus, t0
  .irp n, SAVED
  lw x\n, 4 * \n(sp)
  .endr
  addi sp, sp, FRAME_BYTES
  mret
  .size trap_entry, . - trap_entry
