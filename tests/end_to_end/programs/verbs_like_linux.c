// verbs_like_linux CASE. Where verbs must behave as they do on Linux and real adapters. Two QPs of
// one program talk through their own port.
#include <pthread.h>
#include <signal.h>

#include "verbs_end.h"

enum { PAGE = 4096, FILL = 0x5A };

static struct end end;
static struct ibv_qp* peer;

static struct ibv_sge some_bytes(uint32_t length) {
  return (struct ibv_sge){(uintptr_t)end.buffer, length, end.mr->lkey};
}

static void reset(struct ibv_qp* qp) {
  CHECK(move(qp, attributes(IBV_QPS_RESET, 0, 0), IBV_QP_STATE) == 0);
}

static void connect_both(void) {
  reset(end.qp);
  reset(peer);
  connect_qp(end.qp, end.lid, peer->qp_num);
  connect_qp(peer, end.lid, end.qp->qp_num);
}

// A failure puts both QPs in error, so they are then connected afresh.
static enum ibv_wc_status outcome(void) {
  const enum ibv_wc_status status = completion(end.cq).status;
  if (status != IBV_WC_SUCCESS) {
    connect_both();
  }
  return status;
}

static enum ibv_wc_status write_to(const void* address, uint32_t length, uint32_t key) {
  post(end.qp, IBV_WR_RDMA_WRITE, some_bytes(length), (uintptr_t)address, key);
  return outcome();
}

static void post_receive(struct ibv_qp* qp, uint64_t id) {
  struct ibv_sge room = some_bytes(64);
  struct ibv_recv_wr *bad, request = {.wr_id = id, .sg_list = &room, .num_sge = 1};
  CHECK(ibv_post_recv(qp, &request, &bad) == 0);
}

static unsigned char* map_at(void* address, size_t size, int flags) {
  void* pages =
      mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  CHECK(pages != MAP_FAILED && (address == NULL || pages == address));
  return pages;
}

// The peer fails with no receive posted, so no completion tells it so.
static void late_receive(void) {
  post(end.qp, IBV_WR_RDMA_WRITE, some_bytes(8), 0, 0);
  CHECK(completion(end.cq).status == IBV_WC_REM_ACCESS_ERR);
  for (uint64_t id = 1; id <= 20; ++id) {
    post_receive(peer, id);
    const struct ibv_wc wc = completion(end.cq);
    CHECK(wc.status == IBV_WC_WR_FLUSH_ERR && wc.wr_id == id && wc.qp_num == peer->qp_num);
  }
}

static void early_send(void) {
  struct ibv_send_wr *bad = NULL,
                     request = {.opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED};
  reset(end.qp);
  CHECK(ibv_post_send(end.qp, &request, &bad) == EINVAL && bad == &request);
  CHECK(move(end.qp, attributes(IBV_QPS_INIT, 0, 0), TO_INIT) == 0);
  CHECK(ibv_post_send(end.qp, &request, &bad) == EINVAL);
  CHECK(move(end.qp, attributes(IBV_QPS_RTR, end.lid, peer->qp_num), TO_RTR) == 0);
  CHECK(ibv_post_send(end.qp, &request, &bad) == EINVAL);
  CHECK(move(end.qp, attributes(IBV_QPS_RTS, 0, 0), TO_RTS) == 0);
  // None of those stayed in the queue, where it would wait for a receive.
  CHECK(write_to(end.buffer + 64, 8, end.mr->rkey) == IBV_WC_SUCCESS);
}

static void reset_takes_completions_back(void) {
  post_receive(peer, 1);
  post_receive(end.qp, 2);
  CHECK(move(peer, attributes(IBV_QPS_ERR, 0, 0), IBV_QP_STATE) == 0);
  CHECK(move(end.qp, attributes(IBV_QPS_ERR, 0, 0), IBV_QP_STATE) == 0);
  reset(peer);
  struct ibv_wc wc;
  CHECK(completion(end.cq).wr_id == 2 && ibv_poll_cq(end.cq, 1, &wc) == 0);
}

// `pages` have taken the place of the region's.
static void expect_out_of_reach(const struct ibv_mr* region, unsigned char* pages) {
  CHECK(write_to(pages, 3 * 1024, region->rkey) == IBV_WC_REM_ACCESS_ERR &&
        all_are(pages, PAGE, 0));
  post(end.qp, IBV_WR_RDMA_READ, some_bytes(8), (uintptr_t)pages, region->rkey);
  CHECK(outcome() == IBV_WC_REM_ACCESS_ERR);
  post(end.qp, IBV_WR_RDMA_WRITE, (struct ibv_sge){(uintptr_t)pages, 8, region->lkey},
       (uintptr_t)end.buffer, end.mr->rkey);
  CHECK(outcome() == IBV_WC_LOC_PROT_ERR && all_are(end.buffer, SIZE, FILL));
  const struct ibv_mr* fresh = ibv_reg_mr(end.pd, pages, PAGE, ALL_RIGHTS);
  CHECK(fresh && write_to(pages, PAGE, fresh->rkey) == IBV_WC_SUCCESS &&
        all_are(pages, PAGE, FILL));
}

static void stale_keys(void) {
  const size_t size = (size_t)4 * PAGE;
  unsigned char* pages = map_at(NULL, size, 0);
  const struct ibv_mr* region = ibv_reg_mr(end.pd, pages, size, ALL_RIGHTS);
  CHECK(munmap(pages + PAGE, PAGE) == 0);
  expect_out_of_reach(region, map_at(pages + PAGE, PAGE, MAP_FIXED_NOREPLACE));
  expect_out_of_reach(region, map_at(pages + size - PAGE, PAGE, MAP_FIXED));
  // What is left of the region still works, but not in one write with what has gone.
  CHECK(write_to(pages, PAGE, region->rkey) == IBV_WC_SUCCESS && all_are(pages, PAGE, FILL));
  memset(pages + PAGE, 0, PAGE);
  CHECK(write_to(pages, 3 * PAGE, region->rkey) == IBV_WC_REM_ACCESS_ERR &&
        all_are(pages + PAGE, PAGE, 0));
  CHECK(madvise(pages, PAGE, MADV_DONTNEED) == 0);
  expect_out_of_reach(region, pages);

  // glibc unmaps a large block by itself.
  unsigned char* block = malloc((size_t)64 << 20);
  region = ibv_reg_mr(end.pd, block, SIZE, ALL_RIGHTS);
  unsigned char* page = (unsigned char*)region->addr - (uintptr_t)block % PAGE + PAGE;
  free(block);
  expect_out_of_reach(region, map_at(page, PAGE, MAP_FIXED_NOREPLACE));
}

static void read_only_pages(void) {
  unsigned char* pages = map_at(NULL, (size_t)3 * PAGE, 0);
  CHECK(mprotect(pages + PAGE, PAGE, PROT_READ) == 0);
  CHECK(!ibv_reg_mr(end.pd, pages, (size_t)3 * PAGE, IBV_ACCESS_LOCAL_WRITE) && errno == EFAULT);
  struct ibv_mr* region = ibv_reg_mr(end.pd, pages, (size_t)3 * PAGE, IBV_ACCESS_REMOTE_READ);
  CHECK(region && ibv_rereg_mr(region, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_RIGHTS) ==
                      IBV_REREG_MR_ERR_CMD);
  CHECK(mprotect(pages + PAGE, PAGE, PROT_NONE) == 0);
  CHECK(!ibv_reg_mr(end.pd, pages, (size_t)3 * PAGE, 0) && errno == EFAULT);
}

static volatile sig_atomic_t signals_seen;
static volatile sig_atomic_t wait_has_ended;
static pthread_t main_thread;

static void count_signal(int number) {
  signals_seen += number == SIGUSR1;
}

// Ends the wait with an event, unless a signal has ended it.
static void* interrupt_main_thread(void* unused) {
  for (signals_seen = 0; signals_seen < 10 && !wait_has_ended; usleep(20000)) {
    pthread_kill(main_thread, SIGUSR1);
  }
  if (!wait_has_ended) {
    post(end.qp, IBV_WR_RDMA_WRITE, some_bytes(8), 0, 0);
  }
  return unused;
}

static void signals(void) {
  main_thread = pthread_self();
  for (int restarts = 0; restarts <= 1; ++restarts) {
    struct ibv_async_event event;
    pthread_t thread;
    const struct sigaction action = {.sa_handler = count_signal,
                                     .sa_flags = restarts ? SA_RESTART : 0};
    wait_has_ended = 0;
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 &&
          pthread_create(&thread, NULL, interrupt_main_thread, NULL) == 0);
    const int result = ibv_get_async_event(end.context, &event);
    CHECK(restarts ? result == 0 && signals_seen >= 10 : result == -1 && errno == EINTR);
    wait_has_ended = 1;
    pthread_join(thread, NULL);
  }
}

static void no_reads_allowed(void) {
  for (int at_peer = 0; at_peer <= 1; ++at_peer) {
    struct ibv_qp* limited = at_peer ? peer : end.qp;
    struct ibv_qp_attr values = attributes(IBV_QPS_RTR, end.lid, (at_peer ? end.qp : peer)->qp_num);
    values.max_dest_rd_atomic = values.max_rd_atomic = 0;
    reset(limited);
    CHECK(move(limited, attributes(IBV_QPS_INIT, 0, 0), TO_INIT) == 0 &&
          move(limited, values, TO_RTR) == 0);
    values.qp_state = IBV_QPS_RTS;
    CHECK(move(limited, values, TO_RTS) == 0);
    post(end.qp, IBV_WR_RDMA_READ, some_bytes(8), (uintptr_t)end.buffer + 64, end.mr->rkey);
    CHECK(outcome() == (at_peer ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_LOC_QP_OP_ERR));
  }
}

static enum ibv_wc_status run(struct ibv_qp* qp, struct ibv_send_wr request) {
  struct ibv_send_wr* bad;
  request.send_flags = IBV_SEND_SIGNALED;
  CHECK(ibv_post_send(qp, &request, &bad) == 0);
  return outcome();
}

static void windows(void) {
  unsigned char* pages = map_at(NULL, PAGE, 0);
  struct ibv_mr* region =
      ibv_reg_mr(end.pd, pages, PAGE, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
  struct ibv_mw* first = ibv_alloc_mw(end.pd, IBV_MW_TYPE_1);
  struct ibv_mw* second = ibv_alloc_mw(end.pd, IBV_MW_TYPE_2);
  CHECK(region && first && second);
  struct ibv_mw_bind bind = {
      0, IBV_SEND_SIGNALED, {region, (uintptr_t)pages + 100, 50, IBV_ACCESS_REMOTE_WRITE}};
  const uint32_t unbound_key = first->rkey;
  CHECK(ibv_bind_mw(peer, first, &bind) == 0 && completion(end.cq).opcode == IBV_WC_BIND_MW);
  CHECK(write_to(pages + 100, 50, first->rkey) == IBV_WC_SUCCESS);
  CHECK(write_to(pages + 101, 50, first->rkey) == IBV_WC_REM_ACCESS_ERR);
  CHECK(write_to(pages + 100, 50, unbound_key) == IBV_WC_REM_ACCESS_ERR);
  CHECK(all_are(pages, 100, 0) && all_are(pages + 100, 50, FILL) && all_are(pages + 150, 100, 0));
  CHECK(ibv_dereg_mr(region) == EINVAL && ibv_dealloc_mw(first) == 0);

  // Type 2, zero-based: it serves only the QP that bound it, until a peer invalidates it.
  const uint32_t key = ibv_inc_rkey(second->rkey);
  struct ibv_send_wr request = {.opcode = IBV_WR_BIND_MW,
                                .bind_mw = {second,
                                            key,
                                            {end.mr, (uintptr_t)end.buffer, 8,
                                             IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_ZERO_BASED}}};
  CHECK(run(peer, request) == IBV_WC_MW_BIND_ERR);  // that region lacks IBV_ACCESS_MW_BIND
  request.bind_mw.bind_info.mr = region;
  request.bind_mw.bind_info.addr = (uintptr_t)pages + 200;
  CHECK(run(peer, request) == IBV_WC_SUCCESS);
  CHECK(write_to(NULL, 8, key) == IBV_WC_SUCCESS && all_are(pages + 200, 8, FILL));
  post(peer, IBV_WR_RDMA_WRITE, some_bytes(8), 0, key);
  CHECK(outcome() == IBV_WC_REM_ACCESS_ERR);
  post_receive(peer, 0);
  struct ibv_send_wr *bad, send = {.opcode = IBV_WR_SEND_WITH_INV, .invalidate_rkey = key};
  CHECK(ibv_post_send(end.qp, &send, &bad) == 0);
  const struct ibv_wc wc = completion(end.cq);
  CHECK(wc.status == IBV_WC_SUCCESS && wc.wc_flags == IBV_WC_WITH_INV &&
        wc.invalidated_rkey == key);
  CHECK(write_to(NULL, 8, key) == IBV_WC_REM_ACCESS_ERR);
  second->rkey = key;
  CHECK(run(peer, request) == IBV_WC_SUCCESS);
  CHECK(run(peer, request) == IBV_WC_MW_BIND_ERR);
  CHECK(run(peer, (struct ibv_send_wr){.opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = key}) ==
        IBV_WC_SUCCESS);
  CHECK(write_to(NULL, 8, key) == IBV_WC_REM_ACCESS_ERR && ibv_dereg_mr(region) == 0);
}

static void reregistration(void) {
  unsigned char* pages = map_at(NULL, (size_t)2 * PAGE, 0);
  struct ibv_mr* region = ibv_reg_mr(end.pd, pages, PAGE, IBV_ACCESS_LOCAL_WRITE);
  CHECK(write_to(pages, 8, region->rkey) == IBV_WC_REM_ACCESS_ERR);
  CHECK(ibv_rereg_mr(region, IBV_REREG_MR_CHANGE_ACCESS | IBV_REREG_MR_CHANGE_TRANSLATION, NULL,
                     pages + PAGE, PAGE, ALL_RIGHTS) == 0);
  CHECK(write_to(pages, 8, region->rkey) == IBV_WC_REM_ACCESS_ERR && munmap(pages, PAGE) == 0);
  CHECK(write_to(pages + PAGE, 8, region->rkey) == IBV_WC_SUCCESS);
  struct ibv_pd* other = ibv_alloc_pd(end.context);
  CHECK(ibv_rereg_mr(region, IBV_REREG_MR_CHANGE_PD, other, NULL, 0, 0) == 0 &&
        ibv_dealloc_pd(other) == EBUSY);
  CHECK(write_to(pages + PAGE, 8, region->rkey) == IBV_WC_REM_ACCESS_ERR);
}

// Both queues hold entries that have wrapped round when they are resized.
static void resizing(void) {
  struct ibv_cq* cq = ibv_create_cq(end.context, 3, NULL, NULL, 0);
  struct ibv_srq_init_attr_ex init = {
      .attr = {3, 1, 0}, .comp_mask = IBV_SRQ_INIT_ATTR_PD, .pd = end.pd};
  struct ibv_srq* srq = ibv_create_srq_ex(end.context, &init);
  CHECK(cq && srq);
  peer = new_qp(&end, cq, srq);
  connect_both();
  struct ibv_sge room = some_bytes(64);
  struct ibv_recv_wr *bad, request = {.sg_list = &room, .num_sge = 1};
  uint64_t polled = 0;
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 3; ++i, ++request.wr_id) {
      CHECK(ibv_post_srq_recv(srq, &request, &bad) == 0);
    }
    if (round == 1) {
      CHECK(ibv_modify_srq(srq, &(struct ibv_srq_attr){.max_wr = 1}, IBV_SRQ_MAX_WR) == EINVAL);
      CHECK(ibv_modify_srq(srq, &(struct ibv_srq_attr){.max_wr = 50}, IBV_SRQ_MAX_WR) == 0);
    }
    for (int i = 0; i < 3; ++i) {
      CHECK(run(end.qp, (struct ibv_send_wr){.opcode = IBV_WR_SEND}) == IBV_WC_SUCCESS);
    }
    if (round == 1) {
      CHECK(ibv_resize_cq(cq, 1) == EINVAL && ibv_resize_cq(cq, 100) == 0 && cq->cqe >= 100);
    }
    while (round != 1 && polled < request.wr_id) {
      CHECK(completion(cq).wr_id == polled++);
    }
  }
}

static void extended(void) {
  struct ibv_device_attr_ex device;
  CHECK(ibv_query_device_ex(end.context, NULL, &device) == 0 &&
        (device.device_cap_flags_ex >> 40 & 1));
  struct ibv_cq_ex* cq = ibv_create_cq_ex(end.context, &(struct ibv_cq_init_attr_ex){.cqe = 4});
  CHECK(cq);
  struct ibv_qp_init_attr_ex init = {
      .send_cq = ibv_cq_ex_to_cq(cq),
      .recv_cq = end.cq,
      .cap = {4, 4, 1, 1, 0},
      .qp_type = IBV_QPT_RC,
      .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
      .pd = end.pd,
      .send_ops_flags = IBV_QP_EX_WITH_ATOMIC_WRITE};
  end.qp = ibv_create_qp_ex(end.context, &init);
  CHECK(end.qp);
  connect_both();
  struct ibv_qp_ex* qp = ibv_qp_to_qp_ex(end.qp);
  for (int offset = 8; offset <= 9; ++offset) {
    ibv_wr_start(qp);
    qp->wr_flags = IBV_SEND_SIGNALED;
    ibv_wr_atomic_write(qp, end.mr->rkey, (uintptr_t)end.buffer + offset, "8 bytes!");
    CHECK(ibv_wr_complete(qp) == 0);
    while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}) == ENOENT) {
    }
    CHECK(offset == 8
              ? cq->status == IBV_WC_SUCCESS && ibv_wc_read_opcode(cq) == IBV_WC_ATOMIC_WRITE
              : cq->status == IBV_WC_REM_INV_REQ_ERR);
    ibv_end_poll(cq);
    CHECK(memcmp(end.buffer + 7, "Z8 bytes!Z", 10) == 0);
  }
}

// The test looks at the objects meanwhile.
static void idle(void) {
  printf("%u %u %u\n", end.qp->qp_num, peer->qp_num, end.mr->rkey);
  fflush(stdout);
  getchar();
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {{"late_receive", late_receive},
               {"early_send", early_send},
               {"reset", reset_takes_completions_back},
               {"stale_keys", stale_keys},
               {"read_only_pages", read_only_pages},
               {"signals", signals},
               {"no_reads_allowed", no_reads_allowed},
               {"windows", windows},
               {"reregistration", reregistration},
               {"resizing", resizing},
               {"extended", extended},
               {"idle", idle}};
  alarm(100);
  end = open_end(FILL);
  peer = new_qp(&end, end.cq, NULL);
  connect_both();
  for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; ++i) {
    if (strcmp(argv[1], cases[i].name) == 0) {
      cases[i].run();
      return 0;
    }
  }
  return 2;
}
