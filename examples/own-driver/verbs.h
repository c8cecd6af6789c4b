/* One RC queue pair, with its completion queue and one region of memory. */
#ifndef OWN_DRIVER_VERBS_H
#define OWN_DRIVER_VERBS_H

#include "management.h"

struct ring {
  struct verbena_ring_header* header;
  struct verbena_ring_place place;
};

struct qp {
  struct nic* nic;
  uint32_t number;
  struct ring sends;
  struct ring receives;
  struct ring completions;
  struct dma_buffer buffer; /* that every request uses */
  uint32_t bytes;
};

/* What one end of a connection tells the other. */
struct qp_address {
  uint32_t lid;
  uint32_t qp;
  uint32_t psn;
};

/* Leaves it in INIT, where it takes receives. */
void qp_create(struct qp* qp, struct nic* nic, uint32_t buffer_bytes);
/* Takes it through RTR to RTS. */
void qp_connect(struct qp* qp, uint32_t send_psn, struct qp_address peer, uint8_t mtu);
void qp_post_receive(struct qp* qp);
void qp_post_send(struct qp* qp);
/* Sleeps until there is one. A failed request ends the program. */
struct verbena_completion qp_next_completion(struct qp* qp);

#endif
