#include "checksum.h"

#include "verbena/firmware/regs/chip.h"

uint32_t checksum_of_name(void) {
  const uint32_t class =
      verbena_read(VERBENA_NODE_DESCRIPTION); /* no C++ compiler takes this name */
  return (class & 0xFF) + (class >> 8 & 0xFF) + (class >> 16 & 0xFF) + (class >> 24);
}
