/* Starting the NIC, its events, commands to its firmware, and questions to the SA. */
#ifndef OWN_DRIVER_MANAGEMENT_H
#define OWN_DRIVER_MANAGEMENT_H

#include "queue.h"

/* This driver uses the first port, and the first P_Key of its table. */
enum { PORT = 1 };

struct nic {
  struct function function;
  struct queue queues[VERBENA_QUEUE_EVENTS + 1]; /* by their numbers */
  uint64_t transactions;
};

struct port {
  uint64_t gid_prefix;
  uint64_t guid;
  uint16_t lid;
  uint16_t sm_lid;
  uint16_t pkey;
  uint8_t sm_sl;
  uint8_t mtu;
};

/* Resets the function, which must be open, and enables its message queues. */
void nic_start(struct nic* nic);
/* As function_wait(), and then reads the event queue. An error event ends the program. */
bool nic_wait(struct nic* nic, int timeout_ms);

/* Has firmware obey a command, and waits for it. The reply's structure replaces `structure`. */
void nic_command(struct nic* nic, uint16_t id, void* structure, size_t bytes);
/* Waits until the subnet manager has made the port active. */
struct port nic_wait_for_port(struct nic* nic);
/* Sends the SA a Set of `record`, which the response's record replaces. */
void nic_set_in_sa(struct nic* nic, const struct port* port, uint16_t attribute,
                   uint64_t components, void* record, size_t bytes);

#endif
