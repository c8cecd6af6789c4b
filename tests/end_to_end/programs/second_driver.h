/* The lower half of a second driver, which relies only on docs/driver-guide.md: the function, its
 * message queues and its verbs rings. Any failure ends the program with a message. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "verbena/host/device/device.h"
#include "verbena/host/device/nic.h"

enum {
  NIC_PORT = 1,
  /* Completion events have this event queue and this vector to themselves. */
  COMPLETION_EVENT_QUEUE = 1,
  COMPLETION_VECTOR = 5,
};

struct queue {
  struct verbena_queue_header* header;
  uint32_t position;
};

struct nic {
  struct verbena_device* device;
  struct queue queues[VERBENA_MESSAGE_QUEUE_COUNT];
  uint64_t transactions;
  uint64_t completion_interrupts;
  uint16_t lid;
};

struct ring {
  struct verbena_ring_header* header;
  struct verbena_ring_place place;
};

void require(bool condition, const char* what);

/* Takes the function, enables its queues and waits for an active port. */
void nic_open(struct nic* nic);
/* Zeroed memory that the NIC may read and write. Its IOVA is its address. */
void* nic_allocate(struct nic* nic, size_t bytes);
void nic_command(struct nic* nic, uint16_t command, const void* data, size_t bytes);
void nic_start_mad(struct nic* nic, uint8_t* mad, uint8_t mad_class, uint8_t method,
                   uint16_t attribute);
/* Posts `mad` to the queue `to_nic`, and overwrites it with the successful response. */
void nic_exchange(struct nic* nic, enum verbena_queue to_nic, struct verbena_entry entry,
                  uint8_t* mad);

struct ring ring_create(struct nic* nic, uint8_t log2_slots, uint8_t log2_slot_bytes);
/* Fills the next slot with a request, and then its segments or inline data. */
void ring_post(const struct ring* ring, const void* request, size_t request_bytes, const void* rest,
               size_t rest_bytes);
/* Sleeps until the CQ with that number and ring has a completion, which must be a success. */
struct verbena_completion ring_complete(struct nic* nic, const struct ring* ring, uint32_t cq);
