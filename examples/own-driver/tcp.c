#include "tcp.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "uplink.h"

enum {
  ATID = 0,
  NEXT_HOP = 0,
  LARGEST_MTU_INDEX = 15,
  WINDOW_KIBIBYTES = 63, /* the most without window scaling */
  PIECE_BYTES = 16384,
  /* The NIC takes all that it is given, so the driver limits it. */
  MOST_UNACKNOWLEDGED = 4 * PIECE_BYTES,
};

struct connection {
  struct uplink uplink;
  uint32_t tid;
  uint32_t unacknowledged;
  bool established;
  bool close_sent;
  bool close_acknowledged;
  bool peer_closed;
};

static void request_connection(struct uplink* uplink, uint32_t peer, uint16_t peer_port) {
  uint8_t hop[VERBENA_CPL_L2T_WRITE_REQ_BYTES] = {0};
  verbena_set(hop, VERBENA_CPL_L2T_WRITE_REQ_INDEX, NEXT_HOP);
  verbena_set(hop, VERBENA_CPL_L2T_WRITE_REQ_ADDRESS, uplink_resolve(uplink, peer));
  uplink_post_cpl(uplink, hop, sizeof hop, VERBENA_CPL_OPCODE_L2T_WRITE_REQ, 0);

  /* The peer may still hold the four-tuple of an earlier run, so the port varies. */
  const uint16_t local_port = 0xC000 | getpid();
  uint8_t open[VERBENA_CPL_ACT_OPEN_REQ_BYTES] = {0};
  verbena_set(open, VERBENA_CPL_ACT_OPEN_REQ_LOCAL_ADDRESS, uplink->address);
  verbena_set(open, VERBENA_CPL_ACT_OPEN_REQ_LOCAL_PORT, local_port);
  verbena_set(open, VERBENA_CPL_ACT_OPEN_REQ_PEER_ADDRESS, peer);
  verbena_set(open, VERBENA_CPL_ACT_OPEN_REQ_PEER_PORT, peer_port);
  verbena_set(open, VERBENA_CPL_OPT0_L2T, NEXT_HOP);
  verbena_set(open, VERBENA_CPL_OPT0_MTU_INDEX, LARGEST_MTU_INDEX);
  verbena_set(open, VERBENA_CPL_OPT0_RECEIVE_KIBIBYTES, WINDOW_KIBIBYTES);
  uplink_post_cpl(uplink, open, sizeof open, VERBENA_CPL_OPCODE_ACT_OPEN_REQ, ATID);
}

static void post_short_request(struct connection* connection, enum verbena_cpl_opcode opcode) {
  uint8_t request[VERBENA_CPL_SHORT_REQUEST_BYTES] = {0};
  uplink_post_cpl(&connection->uplink, request, sizeof request, opcode, connection->tid);
}

static void send_input(struct connection* connection) {
  uint8_t request[VERBENA_CPL_TX_DATA_BYTES + PIECE_BYTES] = {0};
  const uint32_t bytes = fread(request + VERBENA_CPL_TX_DATA_BYTES, 1, PIECE_BYTES, stdin);
  if (ferror(stdin)) {
    fail("cannot read standard input");
  }
  if (bytes == 0) {
    connection->close_sent = true;
    post_short_request(connection, VERBENA_CPL_OPCODE_CLOSE_CON_REQ);
    return;
  }
  verbena_set(request, VERBENA_CPL_WR_OP, VERBENA_CPL_OP_TX_DATA);
  verbena_set(request, VERBENA_CPL_WR_TID, connection->tid);
  verbena_set(request, VERBENA_CPL_TX_DATA_LENGTH, bytes);
  uplink_post(&connection->uplink, request, VERBENA_CPL_TX_DATA_BYTES + bytes);
  connection->unacknowledged += bytes;
}

static void take_data(struct connection* connection, const uint8_t* message) {
  const uint32_t bytes = verbena_get(message, VERBENA_CPL_RX_DATA_LENGTH);
  if (fwrite(message + VERBENA_CPL_RX_DATA_BYTES, 1, bytes, stdout) != bytes) {
    fail("cannot write standard output");
  }
  uint8_t credit[VERBENA_CPL_RX_DATA_ACK_BYTES] = {0};
  verbena_set(credit, VERBENA_CPL_RX_DATA_ACK_CREDITS, bytes);
  uplink_post_cpl(&connection->uplink, credit, sizeof credit, VERBENA_CPL_OPCODE_RX_DATA_ACK,
                  connection->tid);
}

static void take_message(struct connection* connection, const uint8_t* message) {
  switch (verbena_get(message, VERBENA_CPL_HEADER_OPCODE)) {
    case VERBENA_CPL_OPCODE_ACT_ESTABLISH:
      connection->tid = verbena_get(message, VERBENA_CPL_HEADER_ID);
      connection->established = true;
      break;
    case VERBENA_CPL_OPCODE_RX_DATA:
      take_data(connection, message);
      break;
    case VERBENA_CPL_OPCODE_TX_DMA_ACK:
      connection->unacknowledged -= verbena_get(message, VERBENA_CPL_TX_DMA_ACK_CREDITS);
      break;
    case VERBENA_CPL_OPCODE_CLOSE_CON_RPL:
      connection->close_acknowledged = true;
      break;
    case VERBENA_CPL_OPCODE_PEER_CLOSE:
      connection->peer_closed = true;
      break;
    case VERBENA_CPL_OPCODE_ACT_OPEN_RPL:
      fail("cannot connect: status %" PRIu64, verbena_get(message, VERBENA_CPL_OPEN_RPL_STATUS));
    case VERBENA_CPL_OPCODE_ABORT_REQ_RSS:
      fail("the connection failed: status %" PRIu64,
           verbena_get(message, VERBENA_CPL_ABORT_RSS_STATUS));
    default:
      break;
  }
}

void tcp_copy(struct nic* nic, uint32_t peer, uint16_t peer_port) {
  struct connection connection = {0};
  uplink_start(&connection.uplink, nic);
  request_connection(&connection.uplink, peer, peer_port);
  while (!connection.close_acknowledged || !connection.peer_closed) {
    while (connection.established && !connection.close_sent &&
           connection.unacknowledged < MOST_UNACKNOWLEDGED) {
      send_input(&connection);
    }
    uplink_receive(&connection.uplink, -1);
    take_message(&connection, connection.uplink.message);
  }
  post_short_request(&connection, VERBENA_CPL_OPCODE_TID_RELEASE);
}
