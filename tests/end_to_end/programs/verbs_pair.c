// verbs_pair requester|target CASE. The two talk through their standard input and output. Each
// checks its own memory, and prints the status of its completion, if any, to standard error.
#include <signal.h>

#include "verbs_end.h"

enum { REQUESTER_FILL = 0x11, TARGET_FILL = 0x77, IOVA = 0x40000000 };

struct card {
  uint64_t address;
  uint32_t rkey, qpn, lid, unused;
};

static const char* name;

static int is(const char* wanted) {
  return strcmp(name, wanted) == 0;
}

static struct card swap(struct card mine) {
  CHECK(write(1, &mine, sizeof mine) == sizeof mine && read(0, &mine, sizeof mine) == sizeof mine);
  return mine;
}

static void meet(void) {
  swap((struct card){0});
}

static void report(struct end* end) {
  fputs(ibv_wc_status_str(completion(end->cq).status), stderr);
}

// Its address stays taken, so that nothing else comes to lie there.
static void take_away(struct end* end) {
  CHECK(mmap(end->buffer, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        end->buffer);
}

static void check_memory(struct end* end, int fill, int gone, int inside) {
  CHECK(all_are(end->buffer - SIZE, SIZE, fill) && all_are(end->buffer + SIZE, SIZE, fill));
  CHECK(gone || all_are(end->buffer, SIZE, inside));
}

static void target(void) {
  struct end end = open_end(TARGET_FILL);
  struct card mine = {(uintptr_t)end.buffer, end.mr->rkey, end.qp->qp_num, end.lid, 0};
  if (is("read_only")) {
    mine.rkey = ibv_reg_mr(end.pd, end.buffer, SIZE, IBV_ACCESS_REMOTE_READ)->rkey;
  } else if (is("other_domain")) {
    mine.rkey = ibv_reg_mr(ibv_alloc_pd(end.context), end.buffer, SIZE, ALL_RIGHTS)->rkey;
  } else if (is("iova")) {
    mine.rkey = ibv_reg_mr_iova(end.pd, end.buffer, SIZE, mine.address = IOVA, ALL_RIGHTS)->rkey;
  } else if (is("deregistered")) {
    CHECK(ibv_dereg_mr(end.mr) == 0);
  } else if (is("unmapped_target")) {
    take_away(&end);
  }
  const struct card theirs = swap(mine);
  connect_qp(end.qp, theirs.lid, theirs.qpn);
  if (is("short_receive")) {
    struct ibv_sge room = {mine.address, 100, end.mr->lkey};
    struct ibv_recv_wr *bad, request = {.sg_list = &room, .num_sge = 1};
    CHECK(ibv_post_recv(end.qp, &request, &bad) == 0);
  }
  meet();
  if (is("killed")) {
    raise(SIGKILL);
  }
  meet();
  if (is("short_receive")) {
    report(&end);
  }
  check_memory(&end, TARGET_FILL, is("unmapped_target"),
               is("write") || is("iova") ? REQUESTER_FILL : TARGET_FILL);
}

static void requester(void) {
  struct end end = open_end(REQUESTER_FILL);
  struct card to = swap((struct card){.qpn = end.qp->qp_num, .lid = end.lid});
  connect_qp(end.qp, to.lid, to.qpn);
  struct ibv_sge local = {(uintptr_t)end.buffer, SIZE, end.mr->lkey};
  const int unmapped = is("unmapped_source") || is("unmapped_sink");
  if (unmapped) {
    take_away(&end);
  }
  local.lkey += is("bad_lkey");
  local.addr += is("local_overrun");
  to.rkey += is("bad_rkey");
  to.address += is("overrun") + is("read_overrun") - is("underrun");
  to.address = is("wrap") ? UINT64_MAX - 7 : to.address;
  meet();
  const int reads = is("read") || is("read_overrun") || is("unmapped_sink");
  const int sends = is("short_receive") || is("killed");
  post(end.qp,
       reads   ? IBV_WR_RDMA_READ
       : sends ? IBV_WR_SEND
               : IBV_WR_RDMA_WRITE,
       local, to.address, to.rkey);
  report(&end);
  if (state_of(end.qp) == IBV_QPS_ERR) {
    post(end.qp, IBV_WR_SEND, local, 0, 0);
    CHECK(completion(end.cq).status == IBV_WC_WR_FLUSH_ERR);
    fputs(", then flushed", stderr);
  }
  if (!is("killed")) {
    meet();
  }
  check_memory(&end, REQUESTER_FILL, unmapped, is("read") ? TARGET_FILL : REQUESTER_FILL);
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  alarm(60);
  name = argv[2];
  (strcmp(argv[1], "target") == 0 ? target : requester)();
  return 0;
}
