// One end of a reliable connection, for the programs that test verbs.
#pragma once

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK(condition)                                                        \
  do {                                                                          \
    if (!(condition)) {                                                         \
      fprintf(stderr, "line %d: %s (errno %d)\n", __LINE__, #condition, errno); \
      exit(1);                                                                  \
    }                                                                           \
  } while (0)

enum {
  SIZE = 1 << 16,
  ALL_RIGHTS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
               IBV_ACCESS_REMOTE_ATOMIC,
  TO_INIT = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
  TO_RTR = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
           IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
  TO_RTS = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
           IBV_QP_MAX_QP_RD_ATOMIC
};

struct end {
  struct ibv_context* context;
  struct ibv_pd* pd;
  struct ibv_cq* cq;
  struct ibv_qp* qp;
  struct ibv_mr* mr;
  unsigned char* buffer;  // SIZE bytes, with as many unregistered on each side
  uint16_t lid;
};

static struct ibv_qp* new_qp(struct end* end, struct ibv_cq* cq, struct ibv_srq* srq) {
  struct ibv_qp_init_attr init = {
      .send_cq = cq, .recv_cq = cq, .srq = srq, .cap = {7, 7, 2, 2, 0}, .qp_type = IBV_QPT_RC};
  struct ibv_qp* qp = ibv_create_qp(end->pd, &init);
  CHECK(qp);
  return qp;
}

static struct end open_end(int fill) {
  struct end end;
  struct ibv_port_attr port;
  struct ibv_device** devices = ibv_get_device_list(NULL);
  CHECK(devices && devices[0]);
  end.context = ibv_open_device(devices[0]);
  CHECK(end.context);
  ibv_free_device_list(devices);
  CHECK(ibv_query_port(end.context, 1, &port) == 0);
  end.lid = port.lid;
  end.pd = ibv_alloc_pd(end.context);
  end.cq = ibv_create_cq(end.context, 16, NULL, NULL, 0);
  CHECK(end.pd && end.cq);
  end.qp = new_qp(&end, end.cq, NULL);
  const size_t with_margins = (size_t)3 * SIZE;
  end.buffer = mmap(NULL, with_margins, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(end.buffer, fill, with_margins);
  end.buffer += SIZE;
  end.mr = ibv_reg_mr(end.pd, end.buffer, SIZE, ALL_RIGHTS);
  CHECK(end.mr);
  return end;
}

static struct ibv_qp_attr attributes(enum ibv_qp_state state, uint16_t lid, uint32_t qpn) {
  return (struct ibv_qp_attr){.qp_state = state,
                              .port_num = 1,
                              .qp_access_flags = ALL_RIGHTS,
                              .ah_attr = {.dlid = lid, .port_num = 1},
                              .path_mtu = IBV_MTU_1024,
                              .dest_qp_num = qpn,
                              .max_rd_atomic = 1,
                              .max_dest_rd_atomic = 1,
                              .min_rnr_timer = 12,
                              .timeout = 12,
                              .retry_cnt = 3,
                              .rnr_retry = 7};
}

static int move(struct ibv_qp* qp, struct ibv_qp_attr values, int mask) {
  return ibv_modify_qp(qp, &values, mask);
}

static void connect_qp(struct ibv_qp* qp, uint16_t lid, uint32_t qpn) {
  CHECK(move(qp, attributes(IBV_QPS_INIT, lid, qpn), TO_INIT) == 0);
  CHECK(move(qp, attributes(IBV_QPS_RTR, lid, qpn), TO_RTR) == 0);
  CHECK(move(qp, attributes(IBV_QPS_RTS, lid, qpn), TO_RTS) == 0);
}

static enum ibv_qp_state state_of(struct ibv_qp* qp) {
  struct ibv_qp_attr values;
  struct ibv_qp_init_attr init;
  CHECK(ibv_query_qp(qp, &values, IBV_QP_STATE, &init) == 0);
  return values.qp_state;
}

static struct ibv_wc completion(struct ibv_cq* cq) {
  struct ibv_wc wc;
  while (ibv_poll_cq(cq, 1, &wc) == 0) {
    usleep(200);
  }
  return wc;
}

static void post(struct ibv_qp* qp, enum ibv_wr_opcode opcode, struct ibv_sge local,
                 uint64_t address, uint32_t rkey) {
  struct ibv_send_wr* bad;
  struct ibv_send_wr request = {.sg_list = &local,
                                .num_sge = 1,
                                .opcode = opcode,
                                .send_flags = IBV_SEND_SIGNALED,
                                .wr.rdma = {address, rkey}};
  CHECK(ibv_post_send(qp, &request, &bad) == 0);
}

static int all_are(const unsigned char* bytes, size_t count, int value) {
  return bytes[0] == value && memcmp(bytes, bytes + 1, count - 1) == 0;
}
