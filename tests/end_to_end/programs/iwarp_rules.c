// Connects to itself through rdma_cm, and checks one of iWARP's rules: iwarp_rules CASE.
#include <arpa/inet.h>
#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                               \
  do {                                                                 \
    if (!(condition)) {                                                \
      printf("line %d: %s (errno %d)\n", __LINE__, #condition, errno); \
      exit(1);                                                         \
    }                                                                  \
  } while (0)

enum { BYTES = 4096 };
enum { ALL_RIGHTS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ };

struct end {
  struct rdma_event_channel* channel;
  struct rdma_cm_id* id;
  struct ibv_pd* pd;
  struct ibv_cq* cq;
  struct ibv_mr* mr;
  char bytes[BYTES];
};

struct pair {
  struct end client, server;
};

static struct rdma_cm_id* listener;

static struct rdma_cm_event* expect(struct rdma_event_channel* channel, int type) {
  struct rdma_cm_event* event;
  CHECK(rdma_get_cm_event(channel, &event) == 0);
  if ((int)event->event != type) {
    printf("%s (%d), not %s\n", rdma_event_str(event->event), event->status, rdma_event_str(type));
    exit(1);
  }
  return event;
}

static void pass(struct rdma_event_channel* channel, int type) {
  rdma_ack_cm_event(expect(channel, type));
}

static void pass_with(struct rdma_event_channel* channel, int type, int status, const char* data) {
  struct rdma_cm_event* event = expect(channel, type);
  CHECK(event->status == status && event->param.conn.private_data_len == strlen(data));
  CHECK(!*data || memcmp(event->param.conn.private_data, data, strlen(data)) == 0);
  rdma_ack_cm_event(event);
}

static void equip(struct end* end, char fill) {
  memset(end->bytes, fill, BYTES);
  end->pd = ibv_alloc_pd(end->id->verbs);
  end->cq = ibv_create_cq(end->id->verbs, 16, NULL, NULL, 0);
  end->mr = ibv_reg_mr(end->pd, end->bytes, BYTES, ALL_RIGHTS);
  struct ibv_qp_init_attr attributes = {
      .send_cq = end->cq, .recv_cq = end->cq, .cap = {4, 4, 1, 1}, .qp_type = IBV_QPT_RC};
  CHECK(end->mr && rdma_create_qp(end->id, end->pd, &attributes) == 0);
}

static struct rdma_conn_param saying(const char* data) {
  return (struct rdma_conn_param){data, strlen(data), 1, 1};
}

static void dial(struct end* client, uint16_t port) {
  struct sockaddr_in to = {AF_INET, port, {htonl(INADDR_LOOPBACK)}};
  client->channel = rdma_create_event_channel();
  CHECK(rdma_create_id(client->channel, &client->id, NULL, RDMA_PS_TCP) == 0);
  CHECK(rdma_resolve_addr(client->id, NULL, (struct sockaddr*)&to, 1000) == 0);
  pass(client->channel, RDMA_CM_EVENT_ADDR_RESOLVED);
  CHECK(rdma_resolve_route(client->id, 1000) == 0);
  pass(client->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
  CHECK(client->id->verbs->device->transport_type == IBV_TRANSPORT_IWARP);
  equip(client, 'c');
  struct rdma_conn_param request = saying("hello");
  CHECK(rdma_connect(client->id, &request) == 0);
}

static struct pair* request(void) {
  struct pair* pair = calloc(1, sizeof *pair);
  dial(&pair->client, rdma_get_src_port(listener));
  struct rdma_cm_event* event = expect(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
  CHECK(event->param.conn.private_data_len == 5);
  CHECK(memcmp(event->param.conn.private_data, "hello", 5) == 0);
  pair->server.id = event->id;
  rdma_ack_cm_event(event);
  CHECK(rdma_get_dst_port(pair->server.id) == rdma_get_src_port(pair->client.id));
  pair->server.channel = rdma_create_event_channel();
  CHECK(rdma_migrate_id(pair->server.id, pair->server.channel) == 0);
  return pair;
}

static struct pair* connected(void) {
  struct pair* pair = request();
  struct rdma_conn_param reply = saying("welcome");
  equip(&pair->server, 's');
  CHECK(rdma_accept(pair->server.id, &reply) == 0);
  pass(pair->server.channel, RDMA_CM_EVENT_ESTABLISHED);
  pass_with(pair->client.channel, RDMA_CM_EVENT_ESTABLISHED, 0, "welcome");
  return pair;
}

static int completion(struct end* end) {
  struct ibv_wc entry;
  while (ibv_poll_cq(end->cq, 1, &entry) == 0) {
  }
  return entry.status;
}

static int transfer(struct end* end, int opcode, void* remote, uint32_t key) {
  struct ibv_sge piece = {(uintptr_t)end->bytes, 100, end->mr->lkey};
  struct ibv_send_wr* refused;
  struct ibv_send_wr work = {.sg_list = &piece,
                             .num_sge = 1,
                             .opcode = opcode,
                             .send_flags = IBV_SEND_SIGNALED,
                             .wr.rdma = {(uintptr_t)remote, key}};
  CHECK(ibv_post_send(end->id->qp, &work, &refused) == 0);
  return completion(end);
}

static void post_receive(struct end* end) {
  struct ibv_sge piece = {(uintptr_t)end->bytes, BYTES, end->mr->lkey};
  struct ibv_recv_wr *refused, work = {.sg_list = &piece, .num_sge = 1};
  CHECK(ibv_post_recv(end->id->qp, &work, &refused) == 0);
}

static void check_ended(struct pair* pair) {
  pass(pair->client.channel, RDMA_CM_EVENT_DISCONNECTED);
  pass(pair->server.channel, RDMA_CM_EVENT_DISCONNECTED);
  CHECK(completion(&pair->server) == IBV_WC_WR_FLUSH_ERR);
  CHECK(rdma_disconnect(pair->server.id) == 0);
}

// Each ends its own connection, changes no memory, and leaves another connection alone.
static void access_faults(void) {
  enum { STALE, NO_RIGHT, OTHER_DOMAIN, PAST_THE_END, FAULTS };
  struct pair* bystander = connected();
  const int opcodes[] = {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ};
  for (int i = 0; i < 2 * FAULTS; ++i) {
    const int fault = i % FAULTS;
    struct pair* pair = connected();
    struct end* server = &pair->server;
    struct ibv_mr* mr = ibv_reg_mr(fault == OTHER_DOMAIN ? pair->client.pd : server->pd,
                                   server->bytes, fault == PAST_THE_END ? 99 : BYTES,
                                   fault == NO_RIGHT ? IBV_ACCESS_LOCAL_WRITE : ALL_RIGHTS);
    const uint32_t key = mr->rkey;
    CHECK(fault != STALE || ibv_dereg_mr(mr) == 0);
    post_receive(server);
    CHECK(transfer(&pair->client, opcodes[i / FAULTS], server->bytes, key) ==
          IBV_WC_REM_ACCESS_ERR);
    check_ended(pair);
    CHECK(!memchr(server->bytes, 'c', BYTES) && !memchr(pair->client.bytes, 's', BYTES));
    for (int told = 0; !told;) {
      struct ibv_async_event event;
      CHECK(ibv_get_async_event(server->id->verbs, &event) == 0);
      told = event.element.qp == server->id->qp;
      CHECK(!told || event.event_type == IBV_EVENT_QP_ACCESS_ERR);
      ibv_ack_async_event(&event);
    }
  }
  struct end* server = &bystander->server;
  CHECK(transfer(&bystander->client, IBV_WR_RDMA_WRITE, server->bytes, server->mr->rkey) == 0);
  CHECK(server->bytes[99] == 'c' && server->bytes[100] == 's');
}

static void refusals(void) {
  struct pair* pair = request();
  CHECK(rdma_reject(pair->server.id, "sorry", 5) == 0);
  pass_with(pair->client.channel, RDMA_CM_EVENT_REJECTED, -ECONNREFUSED, "sorry");
  pair = request();
  CHECK(rdma_destroy_id(pair->server.id) == 0);
  pass_with(pair->client.channel, RDMA_CM_EVENT_REJECTED, -ECONNREFUSED, "");
  dial(&pair->client, htons(9));
  pass_with(pair->client.channel, RDMA_CM_EVENT_REJECTED, -ECONNREFUSED, "");

  struct ibv_qp_attr ready = {.qp_state = IBV_QPS_RTS};
  CHECK(ibv_modify_qp(pair->client.id->qp, &ready, IBV_QP_STATE) == EINVAL);
  struct ibv_qp_init_attr datagrams = {
      .send_cq = pair->client.cq, .recv_cq = pair->client.cq, .qp_type = IBV_QPT_UD};
  CHECK(ibv_create_qp(pair->client.pd, &datagrams) == NULL && errno == EOPNOTSUPP);

  pair = connected();
  post_receive(&pair->server);
  CHECK(transfer(&pair->client, IBV_WR_SEND_WITH_IMM, NULL, 0) == IBV_WC_LOC_QP_OP_ERR);
  check_ended(pair);
}

static void endings(void) {
  for (int way = 0; way < 3; ++way) {
    struct pair* pair = connected();
    post_receive(&pair->client);
    post_receive(&pair->server);
    CHECK(transfer(&pair->server, IBV_WR_SEND, NULL, 0) == 0 && completion(&pair->client) == 0);
    struct ibv_qp_attr error = {.qp_state = IBV_QPS_ERR};
    if (way == 0) {
      CHECK(rdma_disconnect(pair->client.id) == 0);
    } else if (way == 1) {
      CHECK(ibv_modify_qp(pair->client.id->qp, &error, IBV_QP_STATE) == 0);
    } else {
      rdma_destroy_qp(pair->client.id);
    }
    check_ended(pair);
  }
}

int main(int count, char** words) {
  struct sockaddr_in any = {AF_INET};
  CHECK(count == 2);
  CHECK(rdma_create_id(rdma_create_event_channel(), &listener, NULL, RDMA_PS_TCP) == 0);
  CHECK(rdma_bind_addr(listener, (struct sockaddr*)&any) == 0 && rdma_listen(listener, 4) == 0);
  if (strcmp(words[1], "access_faults") == 0) {
    access_faults();
  } else if (strcmp(words[1], "refusals") == 0) {
    refusals();
  } else {
    CHECK(strcmp(words[1], "endings") == 0);
    endings();
  }
  return 0;
}
