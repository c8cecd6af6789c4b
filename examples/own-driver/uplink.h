/* The TCP engine's queues and its IPoIB interface: the broadcast group, and ARP. */
#ifndef OWN_DRIVER_UPLINK_H
#define OWN_DRIVER_UPLINK_H

#include "management.h"

struct uplink {
  struct nic* nic;
  struct port port;
  uint32_t address; /* IPv4 */
  /* The latest from the TCP engine. */
  uint8_t message[VERBENA_CPL_RX_DATA_BYTES + VERBENA_CPL_MOST_RX_PAYLOAD];
};

/* Joins the broadcast group, and gives the TCP engine its address. */
void uplink_start(struct uplink* uplink, struct nic* nic);
/* Returns the link address of a neighbour, by ARP. */
uint64_t uplink_resolve(struct uplink* uplink, uint32_t address);

/* Writes the header of a CPL message into `request`, and posts it. */
void uplink_post_cpl(struct uplink* uplink, uint8_t* request, uint32_t bytes,
                     enum verbena_cpl_opcode opcode, uint32_t id);
void uplink_post(struct uplink* uplink, const uint8_t* request, uint32_t bytes);
/* Sleeps until `message` is the next one, and answers it if it is an ARP request for this host.
 * False after `timeout_ms`; -1 is no limit. */
bool uplink_receive(struct uplink* uplink, int timeout_ms);

#endif
