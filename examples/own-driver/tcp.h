/* One offloaded TCP connection. */
#ifndef OWN_DRIVER_TCP_H
#define OWN_DRIVER_TCP_H

#include "management.h"

/* Connects, sends standard input, and writes what arrives to standard output. It returns once both
 * ends have closed. */
void tcp_copy(struct nic* nic, uint32_t peer, uint16_t peer_port);

#endif
