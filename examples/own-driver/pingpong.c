#include "pingpong.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "verbs.h"

enum { MESSAGE_BYTES = 4096, MTU_1024 = 3, FIRST_PSN = 0x123456 };

/* Each end sends its LID, QPN, PSN and GID in hexadecimal, with colons between and a zero byte
 * after them. The client then sends "done". */
static struct qp_address exchange_addresses(uint32_t server, uint16_t tcp_port,
                                            struct qp_address own) {
  const struct sockaddr_in to = {
      .sin_family = AF_INET, .sin_port = htons(tcp_port), .sin_addr = {htonl(server)}};
  const int stream = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(stream, (const struct sockaddr*)&to, sizeof to) != 0) {
    fail("cannot reach ibv_rc_pingpong: %s", strerror(errno));
  }
  enum { TEXT_BYTES = 4 + 1 + 6 + 1 + 6 + 1 + 32 + 1, QP_AT = 5, PSN_AT = 12 };
  char text[TEXT_BYTES];
  snprintf(text, sizeof text, "%04x:%06x:%06x:%032x", own.lid, own.qp, own.psn, 0U);
  if (send(stream, text, sizeof text, MSG_NOSIGNAL) != sizeof text ||
      recv(stream, text, sizeof text, MSG_WAITALL) != sizeof text || text[TEXT_BYTES - 1] != 0 ||
      send(stream, "done", sizeof "done", MSG_NOSIGNAL) != sizeof "done") {
    fail("ibv_rc_pingpong broke off the handshake");
  }
  close(stream);
  return (struct qp_address){strtoul(text, NULL, 16), strtoul(text + QP_AT, NULL, 16),
                             strtoul(text + PSN_AT, NULL, 16)};
}

void pingpong(struct nic* nic, uint32_t server, uint16_t tcp_port, unsigned rounds) {
  const struct port port = nic_wait_for_port(nic);
  struct qp qp;
  qp_create(&qp, nic, MESSAGE_BYTES);
  const struct qp_address own = {port.lid, qp.number, FIRST_PSN};
  qp_connect(&qp, own.psn, exchange_addresses(server, tcp_port, own), MTU_1024);

  unsigned long received = 0;
  for (unsigned round = 0; round < rounds; ++round) {
    qp_post_receive(&qp);
    qp_post_send(&qp);
    for (int completions = 0; completions < 2; ++completions) {
      const struct verbena_completion completion = qp_next_completion(&qp);
      received += completion.opcode == VERBENA_COMPLETION_OPCODE_RECEIVE ? completion.length : 0;
    }
  }
  printf("%u round trips, %lu bytes received\n", rounds, received);
}
