#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "second_driver.h"

enum {
  /* The smallest ring, so that entries wrap round its end. */
  LOG2_QUEUE_BYTES = 9,
  QUEUE_BYTES = 1 << LOG2_QUEUE_BYTES,
  CONTROL_VECTOR = 0,
  PATIENCE_MS = 30000,
};

void require(bool condition, const char* what) {
  if (!condition) {
    fprintf(stderr, "second_driver: expected %s\n", what);
    exit(1);
  }
}

void* nic_allocate(struct nic* nic, size_t bytes) {
  void* memory = calloc(1, bytes);
  require(memory != NULL, "memory");
  require(verbena_device_map(nic->device, memory, (uintptr_t)memory, bytes,
                             VERBENA_DMA_READ | VERBENA_DMA_WRITE) == 0,
          "a mapping");
  return memory;
}

static void enable_queue(struct nic* nic, uint32_t number, uint32_t vector) {
  struct queue* queue = &nic->queues[number];
  queue->header = nic_allocate(nic, sizeof *queue->header + QUEUE_BYTES);
  const uint64_t iova = (uintptr_t)queue->header;
  verbena_device_write(nic->device, VERBENA_MESSAGE_QUEUE_ADDRESS_LOW(number), (uint32_t)iova);
  verbena_device_write(nic->device, VERBENA_MESSAGE_QUEUE_ADDRESS_HIGH(number),
                       (uint32_t)(iova >> 32));
  verbena_device_write(
      nic->device, VERBENA_MESSAGE_QUEUE_CONTROL(number),
      VERBENA_MESSAGE_QUEUE_CONTROL_ENABLE |
          verbena_field_prep(VERBENA_MESSAGE_QUEUE_CONTROL_LOG2_BYTES, LOG2_QUEUE_BYTES) |
          verbena_field_prep(VERBENA_MESSAGE_QUEUE_CONTROL_VECTOR, vector));
}

static uint8_t* queue_byte(const struct queue* queue, size_t offset) {
  return (uint8_t*)(queue->header + 1) + (queue->position + offset) % QUEUE_BYTES;
}

static void pass_entry(struct nic* nic, uint32_t number, const struct verbena_entry* entry) {
  nic->queues[number].position += 16 + (entry->length + 15) / 16 * 16;
  verbena_device_write(nic->device, VERBENA_MESSAGE_QUEUE_DOORBELL(number),
                       nic->queues[number].position);
}

static bool take(struct nic* nic, uint32_t number, void* body, size_t bytes) {
  const struct queue* queue = &nic->queues[number];
  if (__atomic_load_n(&queue->header->position, __ATOMIC_ACQUIRE) == queue->position) {
    return false;
  }
  struct verbena_entry entry;
  memcpy(&entry, queue_byte(queue, 0), sizeof entry);
  require(entry.length == bytes, "an entry of its queue's length");
  for (size_t i = 0; i < bytes; ++i) {
    ((uint8_t*)body)[i] = *queue_byte(queue, sizeof entry + i);
  }
  pass_entry(nic, number, &entry);
  return true;
}

/* Waits for an interrupt of that vector alone, and returns how many there were. */
static uint64_t await_interrupt(struct nic* nic, unsigned vector) {
  struct pollfd watched[] = {
      {.fd = verbena_device_interrupt_fd(nic->device, vector), .events = POLLIN},
      {.fd = verbena_device_fault_fd(nic->device), .events = POLLIN},
  };
  poll(watched, 2, PATIENCE_MS);
  require(watched[1].revents == 0, "no fault");
  uint64_t count = 0;
  const ssize_t got = read(watched[0].fd, &count, sizeof count);
  struct verbena_event event;
  if (take(nic, VERBENA_QUEUE_EVENTS, &event, sizeof event)) {
    fprintf(stderr, "kind %d, code %d, number %#x, detail %#" PRIx64 "\n", event.kind, event.code,
            event.number, event.detail);
    require(false, "nothing on event queue 0");
  }
  require(got == sizeof count, "an interrupt");
  return count;
}

void nic_start_mad(struct nic* nic, uint8_t* mad, uint8_t mad_class, uint8_t method,
                   uint16_t attribute) {
  memset(mad, 0, VERBENA_MAD_BYTES);
  verbena_set(mad, VERBENA_MAD_BASE_VERSION, 1);
  verbena_set(mad, VERBENA_MAD_CLASS, mad_class);
  verbena_set(mad, VERBENA_MAD_CLASS_VERSION, 1);
  verbena_set(mad, VERBENA_MAD_METHOD, method);
  verbena_set(mad, VERBENA_MAD_TRANSACTION_ID, ++nic->transactions);
  verbena_set(mad, VERBENA_MAD_ATTRIBUTE, attribute);
}

void nic_exchange(struct nic* nic, enum verbena_queue to_nic, struct verbena_entry entry,
                  uint8_t* mad) {
  const struct queue* queue = &nic->queues[to_nic];
  /* There is room, as the NIC has answered all that was posted. */
  entry.length = VERBENA_MAD_BYTES;
  entry.port = NIC_PORT;
  memcpy(queue_byte(queue, 0), &entry, sizeof entry);
  for (size_t i = 0; i < entry.length; ++i) {
    *queue_byte(queue, sizeof entry + i) = mad[i];
  }
  pass_entry(nic, to_nic, &entry);

  while (!take(nic, to_nic + 1, mad, VERBENA_MAD_BYTES)) {
    await_interrupt(nic, CONTROL_VECTOR);
  }
  require(verbena_get(mad, VERBENA_MAD_METHOD) == VERBENA_METHOD_GET_RESPONSE, "a response");
  require(verbena_get(mad, VERBENA_MAD_TRANSACTION_ID) == nic->transactions, "our transaction");
  require(verbena_get(mad, VERBENA_MAD_STATUS) == VERBENA_MAD_STATUS_OK, "a status of 0");
}

void nic_command(struct nic* nic, uint16_t command, const void* data, size_t bytes) {
  uint8_t mad[VERBENA_MAD_BYTES];
  nic_start_mad(nic, mad, VERBENA_MAD_CLASS_LID_ROUTED, VERBENA_METHOD_SET, command);
  memcpy(mad + VERBENA_SMP_DATA, data, bytes);
  nic_exchange(nic, VERBENA_QUEUE_COMMAND_TO_NIC, (struct verbena_entry){0}, mad);
}

void nic_open(struct nic* nic) {
  *nic = (struct nic){.device = verbena_device_open()};
  require(nic->device != NULL, "the function");
  require(verbena_device_read(nic->device, VERBENA_BAR_MAGIC) == VERBENA_BAR_MAGIC_TEXT_RESET,
          "Verbena's NIC");
  const uint32_t version = verbena_device_read(nic->device, VERBENA_BAR_VERSION);
  require(verbena_field_get(VERBENA_BAR_VERSION_MAJOR, version) == VERBENA_BAR_VERSION_MAJOR_RESET,
          "this header's major version");
  for (uint32_t status = 0; (status & VERBENA_BAR_STATUS_READY) == 0;) {
    status = verbena_device_read(nic->device, VERBENA_BAR_STATUS);
    require(status != UINT32_MAX, "that the function answers");
  }

  enable_queue(nic, VERBENA_QUEUE_COMMAND_TO_NIC, CONTROL_VECTOR);
  enable_queue(nic, VERBENA_QUEUE_COMMAND_TO_HOST, CONTROL_VECTOR);
  enable_queue(nic, VERBENA_QUEUE_QP1_TO_NIC, CONTROL_VECTOR);
  enable_queue(nic, VERBENA_QUEUE_QP1_TO_HOST, CONTROL_VECTOR);
  enable_queue(nic, VERBENA_QUEUE_EVENTS, CONTROL_VECTOR);
  enable_queue(nic, VERBENA_QUEUE_EVENTS + COMPLETION_EVENT_QUEUE, COMPLETION_VECTOR);
  verbena_device_write_config(
      nic->device, VERBENA_PCI_CONFIG_COMMAND,
      VERBENA_PCI_CONFIG_COMMAND_MEMORY | VERBENA_PCI_CONFIG_COMMAND_BUS_MASTER);

  uint8_t mad[VERBENA_MAD_BYTES];
  nic_start_mad(nic, mad, VERBENA_MAD_CLASS_LID_ROUTED, VERBENA_METHOD_GET,
                VERBENA_ATTRIBUTE_PORT_INFO);
  verbena_set(mad, VERBENA_MAD_MODIFIER, NIC_PORT);
  nic_exchange(nic, VERBENA_QUEUE_COMMAND_TO_NIC, (struct verbena_entry){0}, mad);
  require(verbena_get(mad + VERBENA_SMP_DATA, VERBENA_PORT_INFO_STATE) == VERBENA_PORT_STATE_ACTIVE,
          "an active port");
  nic->lid = (uint16_t)verbena_get(mad + VERBENA_SMP_DATA, VERBENA_PORT_INFO_LID);
}

struct ring ring_create(struct nic* nic, uint8_t log2_slots, uint8_t log2_slot_bytes) {
  struct ring ring = {.place = {.log2_slots = log2_slots, .log2_slot_bytes = log2_slot_bytes}};
  ring.header =
      nic_allocate(nic, sizeof *ring.header + ((size_t)1 << (log2_slots + log2_slot_bytes)));
  ring.place.address = (uintptr_t)ring.header;
  return ring;
}

static uint8_t* slot_at(const struct ring* ring, uint32_t index) {
  return (uint8_t*)(ring->header + 1) + ((size_t)index << ring->place.log2_slot_bytes);
}

static uint32_t index_after(const struct ring* ring, uint32_t index) {
  return (index + 1) % (1U << ring->place.log2_slots);
}

void ring_post(const struct ring* ring, const void* request, size_t request_bytes, const void* rest,
               size_t rest_bytes) {
  const uint32_t next = index_after(ring, ring->header->producer);
  require(next != __atomic_load_n(&ring->header->consumer, __ATOMIC_ACQUIRE), "a free slot");
  uint8_t* slot = slot_at(ring, ring->header->producer);
  memcpy(slot, request, request_bytes);
  memcpy(slot + request_bytes, rest, rest_bytes);
  __atomic_store_n(&ring->header->producer, next, __ATOMIC_RELEASE);
}

static bool is_empty(const struct ring* ring) {
  return __atomic_load_n(&ring->header->producer, __ATOMIC_ACQUIRE) == ring->header->consumer;
}

struct verbena_completion ring_complete(struct nic* nic, const struct ring* ring, uint32_t cq) {
  while (is_empty(ring)) {
    verbena_device_write(nic->device, VERBENA_BAR_CQ_DOORBELL, cq);
    verbena_device_read(nic->device, VERBENA_BAR_STATUS);
    if (is_empty(ring)) {
      nic->completion_interrupts += await_interrupt(nic, COMPLETION_VECTOR);
    }
    struct verbena_event event;
    while (take(nic, VERBENA_QUEUE_EVENTS + COMPLETION_EVENT_QUEUE, &event, sizeof event)) {
      require(event.kind == VERBENA_EVENT_KIND_COMPLETION && event.number == cq, "our CQ's event");
    }
  }
  struct verbena_completion completion;
  memcpy(&completion, slot_at(ring, ring->header->consumer), sizeof completion);
  __atomic_store_n(&ring->header->consumer, index_after(ring, ring->header->consumer),
                   __ATOMIC_RELEASE);
  if (completion.status != VERBENA_WORK_STATUS_SUCCESS) {
    fprintf(stderr, "QP %#x, status %#x\n", completion.qp, completion.status);
    require(false, "a successful completion");
  }
  return completion;
}
