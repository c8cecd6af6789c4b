// group_member OWN_HOST GROUP. It joins a multicast group and waits to lose it. After a line on its
// standard input it joins again, and ends when a datagram comes.
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>

#include "verbs_end.h"

static struct rdma_event_channel* channel;

static struct sockaddr* address_of(const char* name) {
  struct addrinfo* found;
  CHECK(getaddrinfo(name, NULL, NULL, &found) == 0);
  return found->ai_addr;
}

static void expect(enum rdma_cm_event_type type, int status, const char* line) {
  struct rdma_cm_event* event;
  CHECK(rdma_get_cm_event(channel, &event) == 0 && event->event == type && event->status == status);
  rdma_ack_cm_event(event);
  puts(line);
  fflush(stdout);
}

int main(int argc, char** argv) {
  static char buffer[4096];
  struct rdma_cm_id* id;
  CHECK(argc == 3);
  alarm(100);
  channel = rdma_create_event_channel();
  CHECK(channel && rdma_create_id(channel, &id, NULL, RDMA_PS_UDP) == 0);
  CHECK(rdma_bind_addr(id, address_of(argv[1])) == 0);
  struct ibv_qp_init_attr init = {.cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_UD};
  CHECK(rdma_create_qp(id, NULL, &init) == 0);
  struct sockaddr* group = address_of(argv[2]);

  CHECK(rdma_join_multicast(id, group, NULL) == 0);
  expect(RDMA_CM_EVENT_MULTICAST_JOIN, 0, "joined");
  expect(RDMA_CM_EVENT_MULTICAST_ERROR, -ENETRESET, "lost");
  CHECK(getchar() != EOF && rdma_leave_multicast(id, group) == 0);
  CHECK(rdma_join_multicast(id, group, NULL) == 0);
  expect(RDMA_CM_EVENT_MULTICAST_JOIN, 0, "joined");

  struct ibv_wc wc;
  CHECK(rdma_post_recv(id, NULL, buffer, sizeof buffer, rdma_reg_msgs(id, buffer, sizeof buffer)) ==
        0);
  CHECK(rdma_get_recv_comp(id, &wc) == 1 && wc.status == IBV_WC_SUCCESS);
  puts("received");
  return 0;
}
