// What a program can count on when its device dies, when it is stopped, and at the device's limits.
// It prints "ready" when the test may strike.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "verbs_end.h"

static struct end end;

static void ready(void) {
  puts("ready");
  fflush(stdout);
}

static struct ibv_sge whole_buffer(void) {
  return (struct ibv_sge){(uintptr_t)end.buffer, SIZE, end.mr->lkey};
}

static void post_receive(struct ibv_qp* qp, uint64_t id) {
  struct ibv_sge room = whole_buffer();
  struct ibv_recv_wr *bad, request = {.wr_id = id, .sg_list = &room, .num_sge = 1};
  CHECK(ibv_post_recv(qp, &request, &bad) == 0);
}

// Its peer does not exist, and it never gives up.
static void connect_to_nobody(struct ibv_qp* qp) {
  struct ibv_qp_attr patient = attributes(IBV_QPS_RTS, end.lid, 0x777);
  patient.timeout = 0;
  CHECK(move(qp, attributes(IBV_QPS_INIT, end.lid, 0x777), TO_INIT) == 0);
  CHECK(move(qp, attributes(IBV_QPS_RTR, end.lid, 0x777), TO_RTR) == 0);
  CHECK(move(qp, patient, TO_RTS) == 0);
}

static void flush_at_reset(void) {
  struct ibv_comp_channel* channel = ibv_create_comp_channel(end.context);
  struct ibv_cq *woken, *cq = ibv_create_cq(end.context, 16, NULL, channel, 0);
  struct ibv_qp* qp = new_qp(&end, cq, NULL);
  struct ibv_wc wc[8];
  void* unused;
  connect_to_nobody(qp);
  for (int id = 1; id <= 3; ++id) {
    post_receive(qp, id);
    post(qp, IBV_WR_SEND, whole_buffer(), 0, 0);
  }
  CHECK(ibv_req_notify_cq(cq, 0) == 0);
  ready();
  CHECK(ibv_get_cq_event(channel, &woken, &unused) == 0 && woken == cq);
  ibv_ack_cq_events(cq, 1);
  CHECK(ibv_get_cq_event(channel, &woken, &unused) != 0 && errno == EIO);
  CHECK(ibv_poll_cq(cq, 8, wc) == 6);
  for (int i = 0; i < 6; ++i) {
    CHECK(wc[i].status == IBV_WC_WR_FLUSH_ERR && wc[i].qp_num == qp->qp_num);
    CHECK(wc[i].wr_id == (uint64_t)(i < 3 ? 0 : i - 2));
  }
  struct ibv_send_wr *bad, request = {.opcode = IBV_WR_SEND};
  CHECK(ibv_post_send(qp, &request, &bad) == EIO && ibv_poll_cq(cq, 1, wc) < 0);
  CHECK(ibv_destroy_qp(qp) == 0 && ibv_destroy_cq(cq) == 0);
}

static void late_receives(void) {
  connect_to_nobody(end.qp);
  CHECK(move(end.qp, attributes(IBV_QPS_ERR, 0, 0), IBV_QP_STATE) == 0);
  struct ibv_qp* failed = new_qp(&end, end.cq, NULL);
  connect_qp(failed, end.lid, failed->qp_num);
  post(failed, IBV_WR_SEND, (struct ibv_sge){(uintptr_t)end.buffer, 1, 0}, 0, 0);
  CHECK(completion(end.cq).status == IBV_WC_LOC_PROT_ERR);
  for (uint64_t id = 1; id <= 20; ++id) {
    post_receive(id % 2 ? end.qp : failed, id);
    const struct ibv_wc wc = completion(end.cq);
    CHECK(wc.status == IBV_WC_WR_FLUSH_ERR && wc.wr_id == id);
  }
}

// It must be left to finish whatever else it has to do.
static void outlive_the_simulator(void) {
  ready();
  struct ibv_wc wc;
  while (ibv_poll_cq(end.cq, 1, &wc) == 0) {
  }
  ibv_destroy_qp(end.qp);
  usleep(1500000);
}

static void many_queue_pairs(void) {
  struct ibv_device_attr device;
  struct ibv_qp_init_attr init = {
      .send_cq = end.cq, .recv_cq = end.cq, .cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_RC};
  struct ibv_qp* last = end.qp;
  int count = 1;
  for (struct ibv_qp* qp; (qp = ibv_create_qp(end.pd, &init)); last = qp) {
    ++count;
  }
  CHECK(errno == ENOMEM && ibv_query_device(end.context, &device) == 0 && device.max_qp == count);
  connect_qp(last, end.lid, end.qp->qp_num);
  connect_qp(end.qp, end.lid, last->qp_num);
  post_receive(end.qp, 1);
  post(last, IBV_WR_SEND, whole_buffer(), 0, 0);
  CHECK(completion(end.cq).status == IBV_WC_SUCCESS && completion(end.cq).status == IBV_WC_SUCCESS);
  printf("%d\n", count);
}

// Prints how to reach it, and reads the same of its peer.
static void meet(uint64_t* address, uint32_t* key) {
  unsigned lid, qpn;
  printf("%u %u %lu %u\n", end.lid, end.qp->qp_num, (uintptr_t)end.buffer, end.mr->rkey);
  fflush(stdout);
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the other end printed them
  CHECK(scanf("%u %u %lu %u", &lid, &qpn, address, key) == 4);
  connect_qp(end.qp, lid, qpn);
}

static void stopped_target(void) {
  uint64_t address;
  uint32_t key;
  meet(&address, &key);
  CHECK(wait(NULL) < 0 && errno == ECHILD);
  memset(end.buffer, 7, SIZE);
  post_receive(end.qp, 1);
  ready();
  raise(SIGSTOP);
  CHECK(completion(end.cq).status == IBV_WC_SUCCESS && all_are(end.buffer, SIZE, 9));
}

static void reader_and_sender(void) {
  uint64_t address;
  uint32_t key;
  char go[3];
  meet(&address, &key);
  CHECK(scanf("%2s", go) == 1);
  post(end.qp, IBV_WR_RDMA_READ, whole_buffer(), address, key);
  CHECK(completion(end.cq).status == IBV_WC_SUCCESS && all_are(end.buffer, SIZE, 7));
  memset(end.buffer, 9, SIZE);
  post(end.qp, IBV_WR_SEND, whole_buffer(), 0, 0);
  CHECK(completion(end.cq).status == IBV_WC_SUCCESS);
}

// As some containers do. The DMA helper inherits it.
static void forbid_reading_other_processes(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {{"flush_at_reset", flush_at_reset},
               {"late_receives", late_receives},
               {"outlive_the_simulator", outlive_the_simulator},
               {"many_queue_pairs", many_queue_pairs},
               {"stopped_target", stopped_target},
               {"reader_and_sender", reader_and_sender}};
  alarm(300);
  if (argc == 3 && strcmp(argv[2], "confined") == 0) {
    forbid_reading_other_processes();
  }
  end = open_end(0);
  for (size_t i = 0; argc >= 2 && i < sizeof cases / sizeof *cases; ++i) {
    if (strcmp(argv[1], cases[i].name) == 0) {
      cases[i].run();
      return 0;
    }
  }
  return 2;
}
