#include "function.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

enum { PAGE_BYTES = 4096 };

void fail(const char* format, ...) {
  va_list values;
  va_start(values, format);
  fputs("own-driver: ", stderr);
  vfprintf(stderr, format, values);
  fputc('\n', stderr);
  va_end(values);
  exit(1);
}

void function_open(struct function* function) {
  /* IOVA 0 stays unmapped, so that a forgotten address faults. */
  *function = (struct function){.device = verbena_device_open(), .next_iova = 0x100000};
  if (function->device == NULL) {
    fail("cannot open the function: %s", strerror(errno));
  }
  const uint32_t magic = verbena_device_read(function->device, VERBENA_BAR_MAGIC);
  const uint32_t version = verbena_device_read(function->device, VERBENA_BAR_VERSION);
  if (magic != VERBENA_BAR_MAGIC_TEXT_RESET ||
      verbena_field_get(VERBENA_BAR_VERSION_MAJOR, version) != VERBENA_BAR_VERSION_MAJOR_RESET) {
    fail("this function has another host interface");
  }
}

void function_reset(struct function* function) {
  verbena_device_reset(function->device);
  for (uint32_t status = 0; (status & VERBENA_BAR_STATUS_READY) == 0;) {
    status = verbena_device_read(function->device, VERBENA_BAR_STATUS);
    if (status == UINT32_MAX) {
      fail("the function does not answer");
    }
  }
}

void function_enable_dma(struct function* function) {
  verbena_device_write_config(
      function->device, VERBENA_PCI_CONFIG_COMMAND,
      VERBENA_PCI_CONFIG_COMMAND_MEMORY | VERBENA_PCI_CONFIG_COMMAND_BUS_MASTER);
}

struct dma_buffer function_allocate(struct function* function, size_t bytes) {
  const struct dma_buffer buffer = {calloc(1, bytes), function->next_iova};
  if (buffer.memory == NULL ||
      verbena_device_map(function->device, buffer.memory, buffer.iova, bytes,
                         VERBENA_DMA_READ | VERBENA_DMA_WRITE) != 0) {
    fail("cannot get memory for DMA: %s", strerror(errno));
  }
  /* An unmapped page follows each buffer, so that an overrun faults. */
  function->next_iova += (bytes / PAGE_BYTES + 2) * PAGE_BYTES;
  return buffer;
}

bool function_wait(struct function* function, int timeout_ms) {
  struct pollfd watched[VERBENA_MSIX_COUNT + 1];
  for (unsigned vector = 0; vector < VERBENA_MSIX_COUNT; ++vector) {
    watched[vector] =
        (struct pollfd){verbena_device_interrupt_fd(function->device, vector), POLLIN, 0};
  }
  watched[VERBENA_MSIX_COUNT] =
      (struct pollfd){verbena_device_fault_fd(function->device), POLLIN, 0};
  const int ready = poll(watched, VERBENA_MSIX_COUNT + 1, timeout_ms);

  struct verbena_fault fault;
  if (verbena_device_take_fault(function->device, &fault)) {
    fail("giving up after that fault"); /* The library has said which. */
  }
  /* The counts are cleared before the queues are read, so no entry goes unnoticed. */
  for (unsigned vector = 0; vector < VERBENA_MSIX_COUNT; ++vector) {
    eventfd_t count = 0;
    if (watched[vector].revents != 0 && eventfd_read(watched[vector].fd, &count) == 0) {
      function->interrupts += count;
    }
  }
  return ready != 0;
}
