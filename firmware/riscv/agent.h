/* Verbena's management agents, for a RISC-V image that has a main() or an RTOS of its own.
 * Call these from one task, or under one lock. That task needs 3 KiB of stack for them. */
#ifndef VERBENA_FIRMWARE_RISCV_AGENT_H
#define VERBENA_FIRMWARE_RISCV_AGENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Call one of these once. It boots the agents, which start to train the links. */
void verbena_agent_start_switch(void);
void verbena_agent_start_nic(void);

/* Serves one interrupt of the chip or one timer of the agents, and returns false if none was due.
 * Work is due exactly while the PLIC's source CHIP or ALARM is high, so a task may sleep until one
 * of them interrupts. */
bool verbena_agent_serve(void);

/* A subnet management Get or Set that has passed the M_Key check. */
struct verbena_smp {
  uint16_t attribute;
  uint32_t modifier;
  bool is_set;
  uint8_t arrival_port;
  uint8_t* data; /* 64 bytes: a Set's values, and then the answer */
};

#define VERBENA_SMP_NOT_HANDLED (-1)

/* The handler sees each SMP first. It returns the MAD's status, which is 0 for success, or
 * VERBENA_SMP_NOT_HANDLED to leave the SMP to the agent. */
void verbena_agent_set_smp_handler(int (*handler)(const struct verbena_smp* smp));

struct verbena_trap {
  uint16_t number;         /* the TrapNumber or, in a vendor's trap, the DeviceID */
  bool is_vendor_specific; /* it then carries the chip's vendor id */
  uint8_t type;            /* 0 fatal, 1 urgent, 2 security, 3 subnet management, 4 informational */
  uint8_t details[54];
};

/* The next verbena_agent_serve() sends the trap, and later ones repeat it until the subnet manager
 * represses it. On a switch, `end_port` is 0. */
void verbena_agent_raise_trap(uint8_t end_port, const struct verbena_trap* trap);

#ifdef __cplusplus
}
#endif

#endif
