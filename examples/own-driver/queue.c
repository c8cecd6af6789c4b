#include "queue.h"

#include <string.h>

enum { UNIT = sizeof(struct verbena_entry) };

static uint32_t bytes_in_ring(const struct verbena_entry* entry) {
  return UNIT + (entry->length + UNIT - 1) / UNIT * UNIT;
}

static void copy_in(struct queue* queue, uint32_t position, const void* data, uint32_t bytes) {
  uint8_t* ring = (uint8_t*)(queue->header + 1);
  const uint32_t offset = position % queue->bytes;
  const uint32_t before_end = bytes < queue->bytes - offset ? bytes : queue->bytes - offset;
  memcpy(ring + offset, data, before_end);
  memcpy(ring, (const uint8_t*)data + before_end, bytes - before_end);
}

static void copy_out(const struct queue* queue, uint32_t position, void* data, uint32_t bytes) {
  const uint8_t* ring = (const uint8_t*)(queue->header + 1);
  const uint32_t offset = position % queue->bytes;
  const uint32_t before_end = bytes < queue->bytes - offset ? bytes : queue->bytes - offset;
  memcpy(data, ring + offset, before_end);
  memcpy((uint8_t*)data + before_end, ring, bytes - before_end);
}

static void pass(struct queue* queue, const struct verbena_entry* entry) {
  queue->position += bytes_in_ring(entry);
  verbena_device_write(queue->function->device, VERBENA_MESSAGE_QUEUE_DOORBELL(queue->number),
                       queue->position);
}

void queue_enable(struct queue* queue, struct function* function, enum verbena_queue number,
                  unsigned log2_bytes) {
  const uint32_t bytes = 1U << log2_bytes;
  const struct dma_buffer buffer = function_allocate(function, sizeof *queue->header + bytes);
  *queue = (struct queue){function, number, buffer.memory, bytes, 0};

  struct verbena_device* device = function->device;
  verbena_device_write(device, VERBENA_MESSAGE_QUEUE_ADDRESS_LOW(number), (uint32_t)buffer.iova);
  verbena_device_write(device, VERBENA_MESSAGE_QUEUE_ADDRESS_HIGH(number), buffer.iova >> 32);
  /* The two queues of a pair share a vector. */
  verbena_device_write(
      device, VERBENA_MESSAGE_QUEUE_CONTROL(number),
      VERBENA_MESSAGE_QUEUE_CONTROL_ENABLE |
          verbena_field_prep(VERBENA_MESSAGE_QUEUE_CONTROL_LOG2_BYTES, log2_bytes) |
          verbena_field_prep(VERBENA_MESSAGE_QUEUE_CONTROL_VECTOR, number / 2));
}

void queue_post(struct queue* queue, struct verbena_entry entry, const void* body) {
  const uint32_t end = queue->position + bytes_in_ring(&entry);
  while (end - load_acquire(&queue->header->position) > queue->bytes) {
    function_wait(queue->function, -1);
  }
  /* The ring can be full only behind an entry that filled more than half of it, so the interrupt
   * that such an entry asks for ends the wait above. */
  if (end - load_acquire(&queue->header->position) > queue->bytes / 2) {
    entry.flags = VERBENA_ENTRY_FLAG_INTERRUPT;
  }
  copy_in(queue, queue->position, &entry, UNIT);
  copy_in(queue, queue->position + UNIT, body, entry.length);
  pass(queue, &entry);
}

bool queue_take(struct queue* queue, struct verbena_entry* entry, void* body, size_t room) {
  if (load_acquire(&queue->header->position) == queue->position) {
    return false;
  }
  copy_out(queue, queue->position, entry, UNIT);
  if (entry->length > room) {
    fail("queue %d has an entry of %u bytes", queue->number, entry->length);
  }
  copy_out(queue, queue->position + UNIT, body, entry->length);
  pass(queue, entry);
  return true;
}
