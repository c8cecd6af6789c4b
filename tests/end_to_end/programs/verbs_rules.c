// verbs_rules CASE. What one program can check by itself, with QPs that talk through their own
// port.
#include <poll.h>

#include "verbs_end.h"

static struct end end;

static struct ibv_sge some_bytes(void) {
  return (struct ibv_sge){(uintptr_t)end.buffer, 64, end.mr->lkey};
}

static void write_to_self(struct ibv_qp* qp) {
  post(qp, IBV_WR_RDMA_WRITE, some_bytes(), (uintptr_t)end.buffer + 64, end.mr->rkey);
}

static struct ibv_async_event expect_event(enum ibv_event_type type) {
  struct ibv_async_event event;
  CHECK(ibv_get_async_event(end.context, &event) == 0 && event.event_type == type);
  ibv_ack_async_event(&event);
  return event;
}

static int is_readable(int descriptor, int milliseconds) {
  return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, milliseconds) == 1;
}

static void transitions(void) {
  struct ibv_qp* qp = end.qp;
  const struct ibv_qp_attr init = attributes(IBV_QPS_INIT, end.lid, qp->qp_num);
  const struct ibv_qp_attr rtr = attributes(IBV_QPS_RTR, end.lid, qp->qp_num);
  const struct ibv_qp_attr rts = attributes(IBV_QPS_RTS, end.lid, qp->qp_num);
  struct ibv_qp_attr wrong = init;
  wrong.port_num = 2;
  CHECK(move(qp, wrong, TO_INIT) == EINVAL);
  CHECK(move(qp, rtr, TO_RTR) == EINVAL && move(qp, rts, TO_RTS) == EINVAL);
  CHECK(move(qp, init, TO_INIT & ~IBV_QP_PORT) == EINVAL);
  CHECK(move(qp, init, TO_INIT | IBV_QP_QKEY) == EINVAL);
  CHECK(state_of(qp) == IBV_QPS_RESET && move(qp, init, TO_INIT) == 0);
  wrong = rtr;
  wrong.max_dest_rd_atomic = 17;
  CHECK(move(qp, wrong, TO_RTR) == EINVAL && move(qp, rts, TO_RTS) == EINVAL);
  CHECK(state_of(qp) == IBV_QPS_INIT && move(qp, rtr, TO_RTR) == 0);
  CHECK(move(qp, init, TO_INIT) == EINVAL && move(qp, rts, TO_RTS) == 0);

  struct ibv_qp_attr drain = {.qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1};
  CHECK(move(qp, drain, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY) == 0);
  CHECK(expect_event(IBV_EVENT_SQ_DRAINED).element.qp == qp);
  // A reset forgets this request, and the QP can be used again.
  post(qp, IBV_WR_RDMA_WRITE, some_bytes(), 0, 0);
  CHECK(move(qp, attributes(IBV_QPS_RESET, 0, 0), IBV_QP_STATE) == 0);
  connect_qp(qp, end.lid, qp->qp_num);
  write_to_self(qp);
  CHECK(completion(end.cq).status == IBV_WC_SUCCESS);
  CHECK(move(qp, attributes(IBV_QPS_ERR, 0, 0), IBV_QP_STATE) == 0);
  CHECK(move(qp, rts, IBV_QP_STATE) == EINVAL && state_of(qp) == IBV_QPS_ERR);
}

static void refusals(void) {
  struct ibv_device_attr device;
  CHECK(ibv_query_device(end.context, &device) == 0);
  CHECK(!ibv_create_cq(end.context, device.max_cqe + 1, NULL, NULL, 0) && errno == EINVAL);
  struct ibv_qp_init_attr init = {
      .send_cq = end.cq, .recv_cq = end.cq, .cap = {1, 1, 1, 1, 817}, .qp_type = IBV_QPT_RC};
  CHECK(!ibv_create_qp(end.pd, &init) && errno == EINVAL);
  CHECK(!ibv_reg_mr(end.pd, end.buffer, SIZE, IBV_ACCESS_REMOTE_WRITE) && errno == EINVAL);
  CHECK(!ibv_reg_mr(end.pd, (void*)4096, SIZE, ALL_RIGHTS) && errno == EFAULT);
  CHECK(ibv_attach_mcast(end.qp, &(union ibv_gid){.raw = {0xFF}}, 0xC000) == EINVAL);

  struct end other = open_end(0);
  struct ibv_cq* only_theirs = ibv_create_cq(other.context, 1, NULL, NULL, 0);
  init = (struct ibv_qp_init_attr){.send_cq = ibv_create_cq(other.context, 1, NULL, NULL, 0),
                                   .qp_type = IBV_QPT_RC};
  init.recv_cq = only_theirs;
  CHECK(!ibv_create_qp(end.pd, &init) && errno == EINVAL);

  CHECK(ibv_destroy_cq(end.cq) == EBUSY && ibv_destroy_qp(end.qp) == 0);
  CHECK(ibv_destroy_cq(end.cq) == 0);
  CHECK(ibv_dealloc_pd(end.pd) == EBUSY && ibv_dereg_mr(end.mr) == 0);
  CHECK(ibv_dealloc_pd(end.pd) == 0);
}

static void cq_overrun(void) {
  struct ibv_cq* cq = ibv_create_cq(end.context, 1, NULL, NULL, 0);
  struct ibv_qp* qp = new_qp(&end, cq, NULL);
  connect_qp(qp, end.lid, qp->qp_num);
  for (int i = 0; i <= cq->cqe; ++i) {
    write_to_self(qp);
  }
  CHECK(expect_event(IBV_EVENT_CQ_ERR).element.cq == cq);
  CHECK(expect_event(IBV_EVENT_QP_FATAL).element.qp == qp && state_of(qp) == IBV_QPS_ERR);
  CHECK(ibv_destroy_qp(qp) == 0 && ibv_destroy_cq(cq) == 0);
}

static void srq_limit(void) {
  struct ibv_srq* srq = ibv_create_srq(end.pd, &(struct ibv_srq_init_attr){.attr = {4, 1, 0}});
  struct ibv_qp* qp = new_qp(&end, end.cq, srq);
  connect_qp(qp, end.lid, qp->qp_num);
  struct ibv_sge room = some_bytes();
  struct ibv_recv_wr *bad, request = {.sg_list = &room, .num_sge = 1};
  for (int i = 0; i < 3; ++i) {
    CHECK(ibv_post_srq_recv(srq, &request, &bad) == 0);
  }
  struct ibv_srq_attr values = {.srq_limit = 2};
  CHECK(ibv_modify_srq(srq, &values, IBV_SRQ_LIMIT) == 0);
  for (int left = 2; left > 0; --left) {
    post(qp, IBV_WR_SEND, some_bytes(), 0, 0);
    CHECK(completion(end.cq).status == IBV_WC_SUCCESS);
    CHECK(completion(end.cq).status == IBV_WC_SUCCESS);
    CHECK(ibv_query_srq(srq, &values) == 0 && values.srq_limit == (left == 2 ? 2 : 0));
  }
  CHECK(expect_event(IBV_EVENT_SRQ_LIMIT_REACHED).element.srq == srq);
  CHECK(ibv_destroy_srq(srq) == EBUSY && ibv_destroy_qp(qp) == 0 && ibv_destroy_srq(srq) == 0);
}

static void notification(void) {
  struct ibv_comp_channel* channel = ibv_create_comp_channel(end.context);
  struct ibv_cq* cq = ibv_create_cq(end.context, 4, NULL, channel, 0);
  struct ibv_qp* qp = new_qp(&end, cq, NULL);
  connect_qp(qp, end.lid, qp->qp_num);
  CHECK(ibv_req_notify_cq(cq, 1) == 0);
  write_to_self(qp);
  CHECK(completion(cq).status == IBV_WC_SUCCESS && !is_readable(channel->fd, 50));
  CHECK(ibv_req_notify_cq(cq, 0) == 0);
  write_to_self(qp);
  CHECK(is_readable(channel->fd, 30000));
  // The event is unread, so this must not wait for its acknowledgement.
  CHECK(ibv_destroy_qp(qp) == 0 && ibv_destroy_cq(cq) == 0);
}

static void malformed(void) {
  connect_qp(end.qp, end.lid, end.qp->qp_num);
  post(end.qp, IBV_WR_TSO, some_bytes(), 0, 0);
  CHECK(completion(end.cq).status == IBV_WC_LOC_QP_OP_ERR);
}

// The test resets the chip once it has read the line.
static void reset(void) {
  puts("ready");
  fflush(stdout);
  expect_event(IBV_EVENT_DEVICE_FATAL);
  CHECK(!ibv_alloc_pd(end.context) && errno == EIO);
  CHECK(ibv_destroy_qp(end.qp) == 0 && ibv_destroy_cq(end.cq) == 0);
  CHECK(ibv_dereg_mr(end.mr) == 0 && ibv_dealloc_pd(end.pd) == 0);
  open_end(0);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {{"transitions", transitions},
               {"refusals", refusals},
               {"cq_overrun", cq_overrun},
               {"srq_limit", srq_limit},
               {"notification", notification},
               {"malformed", malformed},
               {"reset", reset}};
  alarm(60);
  end = open_end(0);
  for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; ++i) {
    if (strcmp(argv[1], cases[i].name) == 0) {
      cases[i].run();
      return 0;
    }
  }
  return 2;
}
