/* The client of a stock ibv_rc_pingpong that has its default size and MTU. */
#ifndef OWN_DRIVER_PINGPONG_H
#define OWN_DRIVER_PINGPONG_H

#include "management.h"

/* The server listens at that address and port of the machine's own TCP, on loopback. */
void pingpong(struct nic* nic, uint32_t server, uint16_t tcp_port, unsigned rounds);

#endif
