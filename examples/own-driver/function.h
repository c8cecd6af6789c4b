/* The PCIe function: its reset, its DMA memory and its interrupts. */
#ifndef OWN_DRIVER_FUNCTION_H
#define OWN_DRIVER_FUNCTION_H

#include <stdbool.h>
#include <verbena/host/device/device.h>
#include <verbena/host/device/nic.h>

struct function {
  struct verbena_device* device;
  uint64_t next_iova;
  uint64_t interrupts; /* taken so far */
};

struct dma_buffer {
  void* memory;
  uint64_t iova;
};

/* This driver has one way to handle an error: it says why, and exits with status 1. */
_Noreturn void fail(const char* format, ...) __attribute__((format(printf, 1, 2)));

void function_open(struct function* function);
/* Returns once firmware is ready. The function then has no queue and no context. */
void function_reset(struct function* function);
/* Call it after enabling the queues. */
void function_enable_dma(struct function* function);
/* Zeroed memory that stays mapped, for reading and writing, until the program ends. */
struct dma_buffer function_allocate(struct function* function, size_t bytes);
/* Sleeps until an interrupt on any vector. False after `timeout_ms`; -1 is no limit. */
bool function_wait(struct function* function, int timeout_ms);

/* For the words in host memory by which the driver and the NIC hand entries to each other. */
static inline uint32_t load_acquire(const uint32_t* word) {
  return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

static inline void store_release(uint32_t* word, uint32_t value) {
  __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

#endif
