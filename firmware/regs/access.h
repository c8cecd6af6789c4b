/* How C firmware reaches the registers of chip.h, which includes this file. */
#ifndef VERBENA_FIRMWARE_REGS_ACCESS_H
#define VERBENA_FIRMWARE_REGS_ACCESS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* verbena_bad_index() ends the run. `array` is the address of the array's first element. */
#if defined(__riscv) && !defined(__linux__)

static inline uint32_t verbena_read(uint32_t address) {
  return *(volatile uint32_t*)address;
}

static inline void verbena_write(uint32_t address, uint32_t word) {
  *(volatile uint32_t*)address = word;
}

/* For the UART. */
static inline uint8_t verbena_read8(uint32_t address) {
  return *(volatile uint8_t*)address;
}

static inline void verbena_write8(uint32_t address, uint8_t byte) {
  *(volatile uint8_t*)address = byte;
}

static inline void verbena_log(const char* text, uint32_t value) {
  verbena_write(VERBENA_CPU_ARGUMENT, value);
  __asm__ volatile("" ::: "memory"); /* the text must be in RAM by now */
  verbena_write(VERBENA_CPU_LOG, (uint32_t)text);
}

static inline void verbena_bad_index(uint32_t array, uint32_t index) {
  verbena_write(VERBENA_CPU_ARGUMENT, index);
  verbena_write(VERBENA_CPU_BAD_INDEX, array);
}

#else

/* In a native image these go through the HAL. It has no UART. */
uint8_t verbena_read8(uint32_t address);
void verbena_write8(uint32_t address, uint8_t byte);
uint32_t verbena_read(uint32_t address);
void verbena_write(uint32_t address, uint32_t word);
void verbena_log(const char* text, uint32_t value);
void verbena_bad_index(uint32_t array, uint32_t index);

#endif

/* A register of 64 bits. */
static inline uint64_t verbena_read64(uint32_t address) {
  const uint64_t low = verbena_read(address);
  return (uint64_t)verbena_read(address + 4) << 32 | low;
}

static inline uint32_t verbena_element(uint32_t array, uint32_t index, uint32_t count,
                                       uint32_t bytes) {
  if (index >= count) {
    verbena_bad_index(array, index);
  }
  return array + index * bytes;
}

static inline uint32_t verbena_field_get(uint32_t mask, uint32_t word) {
  return (word & mask) / (mask & (0U - mask));
}

/* The word that has `value` in that field, and zeros elsewhere. */
static inline uint32_t verbena_field_prep(uint32_t mask, uint32_t value) {
  return (value * (mask & (0U - mask))) & mask;
}

#ifdef __cplusplus
}
#endif

#endif
