#ifndef CHECKSUM_H
#define CHECKSUM_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The sum of the first four bytes of the node's description. */
uint32_t checksum_of_name(void);

#ifdef __cplusplus
}
#endif

#endif
