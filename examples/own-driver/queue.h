/* The message queues: rings of bytes that carry commands, MADs, CPL messages and events. */
#ifndef OWN_DRIVER_QUEUE_H
#define OWN_DRIVER_QUEUE_H

#include "function.h"

struct queue {
  struct function* function;
  enum verbena_queue number;
  struct verbena_queue_header* header;
  uint32_t bytes;    /* of the ring, which follows the header */
  uint32_t position; /* how far the driver has written, or read */
};

void queue_enable(struct queue* queue, struct function* function, enum verbena_queue number,
                  unsigned log2_bytes);
/* To a queue to the NIC. It waits while the ring is full. An entry may fill half of the ring. */
void queue_post(struct queue* queue, struct verbena_entry entry, const void* body);
/* From a queue to the host, if it has an entry. `body` has room for `room` bytes. */
bool queue_take(struct queue* queue, struct verbena_entry* entry, void* body, size_t room);

#endif
