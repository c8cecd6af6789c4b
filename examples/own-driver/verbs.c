#include "verbs.h"

/* The driver chooses the numbers of contexts. */
enum { QP_NUMBER = 0x1000, CQ_NUMBER = 1, REGION_KEY = 0x100, DOMAIN = 1 };

static struct ring make_ring(struct nic* nic, uint8_t log2_slots, uint8_t log2_slot_bytes) {
  const size_t bytes =
      sizeof(struct verbena_ring_header) + ((size_t)1 << (log2_slots + log2_slot_bytes));
  const struct dma_buffer buffer = function_allocate(&nic->function, bytes);
  return (struct ring){
      buffer.memory,
      {.address = buffer.iova, .log2_slots = log2_slots, .log2_slot_bytes = log2_slot_bytes}};
}

static void* slot_at(const struct ring* ring, uint32_t index) {
  return (uint8_t*)(ring->header + 1) + ((size_t)index << ring->place.log2_slot_bytes);
}

static uint32_t index_after(const struct ring* ring, uint32_t index) {
  return (index + 1) % (1U << ring->place.log2_slots);
}

static void* free_slot(const struct ring* ring) {
  if (index_after(ring, ring->header->producer) == load_acquire(&ring->header->consumer)) {
    fail("a ring is full");
  }
  return slot_at(ring, ring->header->producer);
}

/* The NIC may read the slot from here on, even before a doorbell. */
static void publish_slot(struct ring* ring) {
  store_release(&ring->header->producer, index_after(ring, ring->header->producer));
}

static void modify(struct qp* qp, uint32_t attributes, struct verbena_qp_context values) {
  struct verbena_modify_qp command = {.number = qp->number,
                                      .attributes = VERBENA_QP_ATTRIBUTE_STATE | attributes,
                                      .values = values};
  nic_command(qp->nic, VERBENA_COMMAND_MODIFY_QP, &command, sizeof command);
}

void qp_create(struct qp* qp, struct nic* nic, uint32_t buffer_bytes) {
  *qp = (struct qp){.nic = nic, .number = QP_NUMBER, .bytes = buffer_bytes};
  qp->sends = make_ring(nic, 4, 8);
  qp->receives = make_ring(nic, 4, 6);
  qp->completions = make_ring(nic, 5, 6);
  qp->buffer = function_allocate(&nic->function, buffer_bytes);

  struct verbena_create_region region = {.number = REGION_KEY,
                                         .domain = DOMAIN,
                                         .access = VERBENA_ACCESS_LOCAL_WRITE,
                                         .start = qp->buffer.iova,
                                         .length = buffer_bytes,
                                         .iova = qp->buffer.iova};
  nic_command(nic, VERBENA_COMMAND_CREATE_REGION, &region, sizeof region);

  struct verbena_create_cq cq = {.number = CQ_NUMBER, .ring = qp->completions.place};
  nic_command(nic, VERBENA_COMMAND_CREATE_CQ, &cq, sizeof cq);

  struct verbena_create_qp pair = {.number = qp->number,
                                   .domain = DOMAIN,
                                   .type = VERBENA_QP_TYPE_RC,
                                   .send_cq = CQ_NUMBER,
                                   .receive_cq = CQ_NUMBER,
                                   .send_ring = qp->sends.place,
                                   .receive_ring = qp->receives.place};
  nic_command(nic, VERBENA_COMMAND_CREATE_QP, &pair, sizeof pair);

  modify(qp,
         VERBENA_QP_ATTRIBUTE_P_KEY_INDEX | VERBENA_QP_ATTRIBUTE_PORT | VERBENA_QP_ATTRIBUTE_ACCESS,
         (struct verbena_qp_context){.state = VERBENA_QP_STATE_INIT, .port = PORT});
}

void qp_connect(struct qp* qp, uint32_t send_psn, struct qp_address peer, uint8_t mtu) {
  modify(qp,
         VERBENA_QP_ATTRIBUTE_PATH | VERBENA_QP_ATTRIBUTE_MTU | VERBENA_QP_ATTRIBUTE_PEER |
             VERBENA_QP_ATTRIBUTE_RECEIVE_PSN | VERBENA_QP_ATTRIBUTE_MAX_READS_IN |
             VERBENA_QP_ATTRIBUTE_MIN_RNR_TIMER,
         (struct verbena_qp_context){.state = VERBENA_QP_STATE_RTR,
                                     .path = {.dlid = peer.lid},
                                     .mtu = mtu,
                                     .peer = peer.qp,
                                     .receive_psn = peer.psn,
                                     .max_reads_in = 1,
                                     .min_rnr_timer = 12});
  modify(qp,
         VERBENA_QP_ATTRIBUTE_SEND_PSN | VERBENA_QP_ATTRIBUTE_TIMEOUT |
             VERBENA_QP_ATTRIBUTE_RETRIES | VERBENA_QP_ATTRIBUTE_RNR_RETRIES |
             VERBENA_QP_ATTRIBUTE_MAX_READS_OUT,
         (struct verbena_qp_context){.state = VERBENA_QP_STATE_RTS,
                                     .send_psn = send_psn,
                                     .timeout = 18,
                                     .retries = 7,
                                     .rnr_retries = 7,
                                     .max_reads_out = 1});
}

static struct verbena_segment whole_buffer(const struct qp* qp) {
  return (struct verbena_segment){qp->buffer.iova, qp->bytes, REGION_KEY};
}

/* The NIC fetches a receive when a message needs one, so there is no doorbell. */
void qp_post_receive(struct qp* qp) {
  struct verbena_receive_request* request = free_slot(&qp->receives);
  *request = (struct verbena_receive_request){.segments = 1};
  *(struct verbena_segment*)(request + 1) = whole_buffer(qp);
  publish_slot(&qp->receives);
}

void qp_post_send(struct qp* qp) {
  struct verbena_send_request* request = free_slot(&qp->sends);
  *request = (struct verbena_send_request){
      .opcode = VERBENA_WORK_OPCODE_SEND, .flags = VERBENA_SEND_FLAG_SIGNALED, .segments = 1};
  *(struct verbena_segment*)(request + 1) = whole_buffer(qp);
  publish_slot(&qp->sends);
  verbena_device_write(qp->nic->function.device, VERBENA_BAR_QP_DOORBELL, qp->number);
}

struct verbena_completion qp_next_completion(struct qp* qp) {
  struct verbena_ring_header* header = qp->completions.header;
  while (load_acquire(&header->producer) == header->consumer) {
    /* Arming is a posted write. The read returns only after it has arrived, so a completion is
     * either seen by the second look or makes an event. */
    verbena_device_write(qp->nic->function.device, VERBENA_BAR_CQ_DOORBELL, CQ_NUMBER);
    verbena_device_read(qp->nic->function.device, VERBENA_BAR_STATUS);
    if (load_acquire(&header->producer) == header->consumer) {
      nic_wait(qp->nic, -1);
    }
  }
  const struct verbena_completion completion =
      *(const struct verbena_completion*)slot_at(&qp->completions, header->consumer);
  store_release(&header->consumer, index_after(&qp->completions, header->consumer));
  if (completion.status != VERBENA_WORK_STATUS_SUCCESS) {
    fail("a request ended with status %u", completion.status);
  }
  return completion;
}
