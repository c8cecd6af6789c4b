/* A driver for what examples/own-driver leaves out: UD with an SRQ and inline sends, a second event
 * queue, RDMA in loopback, and the performance agent.
 *
 * Usage: second_driver HOST TCP_PORT BYTES ROUNDS, where HOST runs
 * `ibv_ud_pingpong -p TCP_PORT -s BYTES -n ROUNDS`. */
#include "second_driver.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
  DOMAIN = 7,
  CQ = 1,
  SRQ = 1,
  ADDRESS_HANDLE = 1,
  DATAGRAM_KEY = 1,
  LOCAL_KEY = 2,
  REMOTE_KEY = 3,
  DATAGRAM_QP = 0x1000,
  REQUESTER_QP = 0x1001,
  RESPONDER_QP = 0x1002,
  /* Each region's `iova`, which is not its DMA address. */
  REGION_BASE = 0x10000,
  PINGPONG_QKEY = 0x11111111,
  GRH_BYTES = 40,
  LOG2_SEND_SLOT_BYTES = 9,
  RDMA_BYTES = 10001,
  PORT_COUNTERS = 0x12,
  PERFORMANCE_DATA = 64,
};

#define PORT_SELECT VERBENA_BITS(8, 8)
#define PORT_XMIT_PKTS VERBENA_BITS(256, 32)
#define PORT_RCV_PKTS VERBENA_BITS(288, 32)

struct driver {
  struct nic nic;
  struct ring completions;
};

struct peer {
  uint16_t lid;
  uint32_t qp;
};

static uint8_t* create_region(struct nic* nic, uint32_t key, size_t bytes, uint8_t access) {
  uint8_t* memory = nic_allocate(nic, bytes);
  const struct verbena_create_region region = {.number = key,
                                               .domain = DOMAIN,
                                               .access = access,
                                               .start = (uintptr_t)memory,
                                               .length = bytes,
                                               .iova = REGION_BASE};
  nic_command(nic, VERBENA_COMMAND_CREATE_REGION, &region, sizeof region);
  return memory;
}

/* Returns its send ring. */
static struct ring create_qp(struct nic* nic, uint32_t number, uint8_t type, uint32_t srq) {
  const struct ring sends = ring_create(nic, 2, LOG2_SEND_SLOT_BYTES);
  struct verbena_create_qp qp = {.number = number,
                                 .domain = DOMAIN,
                                 .type = type,
                                 .send_cq = CQ,
                                 .receive_cq = CQ,
                                 .srq = srq,
                                 .send_ring = sends.place};
  if (srq == 0) {
    qp.receive_ring = ring_create(nic, 1, 6).place;
  }
  nic_command(nic, VERBENA_COMMAND_CREATE_QP, &qp, sizeof qp);
  return sends;
}

/* `attributes` has those of the steps to INIT, RTR and RTS. */
static void start_qp(struct nic* nic, uint32_t number, struct verbena_qp_context values,
                     const uint32_t attributes[3]) {
  struct verbena_modify_qp modify = {.number = number, .values = values};
  for (int step = 0; step < 3; ++step) {
    modify.values.state = (uint8_t)(VERBENA_QP_STATE_INIT + step);
    modify.attributes = VERBENA_QP_ATTRIBUTE_STATE | attributes[step];
    nic_command(nic, VERBENA_COMMAND_MODIFY_QP, &modify, sizeof modify);
  }
}

static void destroy(struct nic* nic, uint8_t kind, uint32_t number) {
  const struct verbena_destroy context = {.number = number, .kind = kind};
  nic_command(nic, VERBENA_COMMAND_DESTROY, &context, sizeof context);
}

static struct peer meet_server(struct nic* nic, const char* host, uint16_t tcp_port) {
  const uint32_t address = verbena_device_host_address(nic->device, host);
  require(address >> 24 == IN_LOOPBACKNET, "a host with a loopback address");
  const struct sockaddr_in server = {
      .sin_family = AF_INET, .sin_port = htons(tcp_port), .sin_addr.s_addr = htonl(address)};
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  require(fd >= 0, "a socket");
  require(connect(fd, (const struct sockaddr*)&server, sizeof server) == 0, "a listening server");
  char text[52];
  snprintf(text, sizeof text, "%04x:%06x:%06x:%032x", nic->lid, DATAGRAM_QP, 0, 0);
  require(write(fd, text, sizeof text) == sizeof text &&
              recv(fd, text, sizeof text, MSG_WAITALL) == sizeof text &&
              write(fd, "done", sizeof "done") == sizeof "done",
          "the handshake");
  close(fd);
  text[sizeof text - 1] = '\0';
  return (struct peer){.lid = (uint16_t)strtoul(text, NULL, 16),
                       .qp = (uint32_t)strtoul(text + 5, NULL, 16)};
}

static void play_pingpong(struct driver* driver, struct peer peer, uint32_t bytes,
                          uint32_t rounds) {
  struct nic* nic = &driver->nic;
  uint8_t ping[(1 << LOG2_SEND_SLOT_BYTES) - sizeof(struct verbena_send_request)] = {0};
  require(bytes <= sizeof ping, "a message that fits in a slot");
  const struct verbena_segment segment = {
      .address = REGION_BASE, .length = GRH_BYTES + bytes, .key = DATAGRAM_KEY};
  const uint8_t* pong =
      create_region(nic, DATAGRAM_KEY, segment.length, VERBENA_ACCESS_LOCAL_WRITE) + GRH_BYTES;

  const struct ring receives = ring_create(nic, 2, 6);
  const struct verbena_create_srq srq = {.number = SRQ, .ring = receives.place};
  nic_command(nic, VERBENA_COMMAND_CREATE_SRQ, &srq, sizeof srq);
  const struct ring sends = create_qp(nic, DATAGRAM_QP, VERBENA_QP_TYPE_UD, SRQ);
  const uint32_t attributes[] = {
      VERBENA_QP_ATTRIBUTE_P_KEY_INDEX | VERBENA_QP_ATTRIBUTE_PORT | VERBENA_QP_ATTRIBUTE_Q_KEY, 0,
      VERBENA_QP_ATTRIBUTE_SEND_PSN};
  start_qp(nic, DATAGRAM_QP, (struct verbena_qp_context){.port = NIC_PORT, .qkey = PINGPONG_QKEY},
           attributes);
  const struct verbena_create_address address = {
      .number = ADDRESS_HANDLE, .domain = DOMAIN, .path.dlid = peer.lid};
  nic_command(nic, VERBENA_COMMAND_CREATE_ADDRESS, &address, sizeof address);

  for (uint32_t round = 0; round < rounds; ++round) {
    const struct verbena_receive_request receive = {.id = round, .segments = 1};
    ring_post(&receives, &receive, sizeof receive, &segment, sizeof segment);
    for (uint32_t i = 0; i < bytes; ++i) {
      ping[i] = (uint8_t)(round + i);
    }
    const struct verbena_send_request send = {
        .opcode = VERBENA_WORK_OPCODE_SEND,
        .flags = VERBENA_SEND_FLAG_INLINE,
        .datagram = {.qp = peer.qp, .qkey = PINGPONG_QKEY, .address_handle = ADDRESS_HANDLE},
        .length = bytes};
    ring_post(&sends, &send, sizeof send, ping, bytes);
    verbena_device_write(nic->device, VERBENA_BAR_QP_DOORBELL, DATAGRAM_QP);

    const struct verbena_completion done = ring_complete(nic, &driver->completions, CQ);
    require(done.opcode == VERBENA_COMPLETION_OPCODE_RECEIVE && done.id == round &&
                done.qp == DATAGRAM_QP && done.length == segment.length,
            "this round's receive");
    require(done.source_lid == peer.lid && done.source_qp == peer.qp, "the server as the source");
    /* The server sends from the buffer that it receives into. */
    require(memcmp(pong, ping, bytes) == 0, "our bytes back");
  }
  destroy(nic, VERBENA_CONTEXT_KIND_QP, DATAGRAM_QP);
  destroy(nic, VERBENA_CONTEXT_KIND_SRQ, SRQ);
  destroy(nic, VERBENA_CONTEXT_KIND_ADDRESS, ADDRESS_HANDLE);
  printf("datagrams: %u\ninterrupts: %" PRIu64 "\n", rounds, nic->completion_interrupts);
}

static struct ring connect_to_self(struct nic* nic, uint32_t number, uint32_t peer,
                                   uint8_t access) {
  const struct ring sends = create_qp(nic, number, VERBENA_QP_TYPE_RC, 0);
  const struct verbena_qp_context values = {.port = NIC_PORT,
                                            .access = access,
                                            .mtu = 3,
                                            .timeout = 14,
                                            .retries = 7,
                                            .rnr_retries = 7,
                                            .min_rnr_timer = 12,
                                            .max_reads_out = 1,
                                            .max_reads_in = 1,
                                            .peer = peer,
                                            .path.dlid = nic->lid};
  const uint32_t attributes[] = {
      VERBENA_QP_ATTRIBUTE_P_KEY_INDEX | VERBENA_QP_ATTRIBUTE_PORT | VERBENA_QP_ATTRIBUTE_ACCESS,
      VERBENA_QP_ATTRIBUTE_PATH | VERBENA_QP_ATTRIBUTE_MTU | VERBENA_QP_ATTRIBUTE_PEER |
          VERBENA_QP_ATTRIBUTE_RECEIVE_PSN | VERBENA_QP_ATTRIBUTE_MAX_READS_IN |
          VERBENA_QP_ATTRIBUTE_MIN_RNR_TIMER,
      VERBENA_QP_ATTRIBUTE_SEND_PSN | VERBENA_QP_ATTRIBUTE_TIMEOUT | VERBENA_QP_ATTRIBUTE_RETRIES |
          VERBENA_QP_ATTRIBUTE_RNR_RETRIES | VERBENA_QP_ATTRIBUTE_MAX_READS_OUT};
  start_qp(nic, number, values, attributes);
  return sends;
}

/* Writes or reads the whole remote region, and returns the completion's opcode. */
static uint32_t transfer(struct driver* driver, const struct ring* sends, uint32_t opcode) {
  const struct verbena_send_request request = {.opcode = opcode,
                                               .flags = VERBENA_SEND_FLAG_SIGNALED,
                                               .rdma = {.address = REGION_BASE, .key = REMOTE_KEY},
                                               .segments = 1};
  const struct verbena_segment segment = {
      .address = REGION_BASE, .length = RDMA_BYTES, .key = LOCAL_KEY};
  ring_post(sends, &request, sizeof request, &segment, sizeof segment);
  verbena_device_write(driver->nic.device, VERBENA_BAR_QP_DOORBELL, REQUESTER_QP);
  return ring_complete(&driver->nic, &driver->completions, CQ).opcode;
}

static void write_and_read(struct driver* driver) {
  struct nic* nic = &driver->nic;
  const uint8_t rights = VERBENA_ACCESS_REMOTE_WRITE | VERBENA_ACCESS_REMOTE_READ;
  uint8_t* local = create_region(nic, LOCAL_KEY, RDMA_BYTES, VERBENA_ACCESS_LOCAL_WRITE);
  uint8_t* remote = create_region(nic, REMOTE_KEY, RDMA_BYTES, VERBENA_ACCESS_LOCAL_WRITE | rights);
  const struct ring sends = connect_to_self(nic, REQUESTER_QP, RESPONDER_QP, 0);
  connect_to_self(nic, RESPONDER_QP, REQUESTER_QP, rights);

  for (size_t i = 0; i < RDMA_BYTES; ++i) {
    local[i] = (uint8_t)(i % 251);
  }
  require(transfer(driver, &sends, VERBENA_WORK_OPCODE_WRITE) == VERBENA_COMPLETION_OPCODE_WRITE,
          "a write's completion");
  for (size_t i = 0; i < RDMA_BYTES; ++i) {
    require(remote[i] == i % 251, "the written bytes");
  }

  for (size_t i = 0; i < RDMA_BYTES; ++i) {
    remote[i] = (uint8_t)(i % 241);
  }
  require(transfer(driver, &sends, VERBENA_WORK_OPCODE_READ) == VERBENA_COMPLETION_OPCODE_READ,
          "a read's completion");
  for (size_t i = 0; i < RDMA_BYTES; ++i) {
    require(local[i] == i % 241, "the read bytes");
  }

  destroy(nic, VERBENA_CONTEXT_KIND_QP, REQUESTER_QP);
  destroy(nic, VERBENA_CONTEXT_KIND_QP, RESPONDER_QP);
  printf("bytes written and read: %d\n", RDMA_BYTES);
}

static void print_counters(struct nic* nic, uint16_t lid, const char* whose) {
  uint8_t mad[VERBENA_MAD_BYTES];
  uint8_t* counters = mad + PERFORMANCE_DATA;
  nic_start_mad(nic, mad, VERBENA_MAD_CLASS_PERFORMANCE, VERBENA_METHOD_GET, PORT_COUNTERS);
  verbena_set(counters, PORT_SELECT, NIC_PORT);
  nic_exchange(nic, VERBENA_QUEUE_QP1_TO_NIC, (struct verbena_entry){.lid = lid, .qp = 1}, mad);
  printf("%s sent: %" PRIu64 "\n", whose, verbena_get(counters, PORT_XMIT_PKTS));
  printf("%s received: %" PRIu64 "\n", whose, verbena_get(counters, PORT_RCV_PKTS));
}

int main(int argc, char** argv) {
  require(argc == 5, "the arguments HOST TCP_PORT BYTES ROUNDS");
  struct driver driver;
  struct nic* nic = &driver.nic;
  nic_open(nic);
  driver.completions = ring_create(nic, 2, 6);
  const struct verbena_create_cq cq = {
      .number = CQ, .ring = driver.completions.place, .event_queue = COMPLETION_EVENT_QUEUE};
  nic_command(nic, VERBENA_COMMAND_CREATE_CQ, &cq, sizeof cq);

  const struct peer peer = meet_server(nic, argv[1], (uint16_t)strtoul(argv[2], NULL, 10));
  print_counters(nic, nic->lid, "at first");
  play_pingpong(&driver, peer, (uint32_t)strtoul(argv[3], NULL, 10),
                (uint32_t)strtoul(argv[4], NULL, 10));
  print_counters(nic, nic->lid, "after datagrams");
  write_and_read(&driver);
  print_counters(nic, nic->lid, "after loopback");
  print_counters(nic, peer.lid, "server");

  destroy(nic, VERBENA_CONTEXT_KIND_CQ, CQ);
  require(verbena_device_read(nic->device, VERBENA_BAR_ERROR) == 0, "no error");
  verbena_device_close(nic->device);
  return 0;
}
