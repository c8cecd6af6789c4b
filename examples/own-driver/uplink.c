#include "uplink.h"

#include <string.h>

enum { HARDWARE_ADDRESS_BYTES = 20, SENDER_AT = 8, TARGET_AT = 32 };

void uplink_post(struct uplink* uplink, const uint8_t* request, uint32_t bytes) {
  queue_post(&uplink->nic->queues[VERBENA_QUEUE_OFFLOAD_TO_NIC],
             (struct verbena_entry){.length = bytes}, request);
}

void uplink_post_cpl(struct uplink* uplink, uint8_t* request, uint32_t bytes,
                     enum verbena_cpl_opcode opcode, uint32_t id) {
  const bool closes = opcode == VERBENA_CPL_OPCODE_CLOSE_CON_REQ;
  verbena_set(request, VERBENA_CPL_WR_OP,
              closes ? VERBENA_CPL_OP_CLOSE_CON : VERBENA_CPL_OP_FORWARD);
  verbena_set(request, VERBENA_CPL_WR_OPCODE, opcode);
  verbena_set(request, VERBENA_CPL_WR_ID, id);
  uplink_post(uplink, request, bytes);
}

void uplink_start(struct uplink* uplink, struct nic* nic) {
  uplink->nic = nic;
  uplink->port = nic_wait_for_port(nic);
  uplink->address = verbena_device_host_address(nic->function.device, NULL);

  /* RFC 4391: the group is ff12:401b:PKEY::ffff:ffff, with the P_Key of a full member. */
  const uint64_t prefix = 0xFF12401B00000000U | (uint64_t)(uplink->port.pkey | 0x8000U) << 16;
  uint8_t group[VERBENA_MEMBER_RECORD_BYTES] = {0};
  verbena_set(group, VERBENA_MEMBER_RECORD_MGID_PREFIX, prefix);
  verbena_set(group, VERBENA_MEMBER_RECORD_MGID_GUID, UINT32_MAX);
  verbena_set(group, VERBENA_MEMBER_RECORD_PORT_GID_PREFIX, uplink->port.gid_prefix);
  verbena_set(group, VERBENA_MEMBER_RECORD_PORT_GID_GUID, uplink->port.guid);
  verbena_set(group, VERBENA_MEMBER_RECORD_JOIN_STATE, 1);
  nic_set_in_sa(nic, &uplink->port, VERBENA_ATTRIBUTE_MEMBER_RECORD, VERBENA_SA_COMPONENTS_TO_JOIN,
                group, sizeof group);

  const uint32_t from_group[][2] = {
      {VERBENA_CPL_UPLINK_SETUP_MTU, VERBENA_MEMBER_RECORD_MTU},
      {VERBENA_CPL_UPLINK_SETUP_SL, VERBENA_MEMBER_RECORD_SL},
      {VERBENA_CPL_UPLINK_SETUP_MLID, VERBENA_MEMBER_RECORD_MLID},
      {VERBENA_CPL_UPLINK_SETUP_PKEY, VERBENA_MEMBER_RECORD_PKEY},
      {VERBENA_CPL_UPLINK_SETUP_QKEY, VERBENA_MEMBER_RECORD_QKEY},
      {VERBENA_CPL_UPLINK_SETUP_GROUP_PREFIX, VERBENA_MEMBER_RECORD_MGID_PREFIX},
      {VERBENA_CPL_UPLINK_SETUP_GROUP_GUID, VERBENA_MEMBER_RECORD_MGID_GUID}};
  uint8_t setup[VERBENA_CPL_UPLINK_SETUP_BYTES] = {0};
  for (size_t i = 0; i < sizeof from_group / sizeof from_group[0]; ++i) {
    verbena_set(setup, from_group[i][0], verbena_get(group, from_group[i][1]));
  }
  verbena_set(setup, VERBENA_CPL_UPLINK_SETUP_ADDRESS, uplink->address);
  verbena_set(setup, VERBENA_CPL_UPLINK_SETUP_PORT, PORT);
  uplink_post_cpl(uplink, setup, sizeof setup, VERBENA_CPL_OPCODE_UPLINK_SETUP, 0);
}

/* Sends a request for `target`, or the reply to `question`. */
static void send_arp(struct uplink* uplink, uint64_t to, uint32_t target, const uint8_t* question) {
  uint8_t request[VERBENA_CPL_TX_PKT_BYTES + VERBENA_ARP_BYTES] = {0};
  verbena_set(request, VERBENA_CPL_TX_PKT_TO, to);
  verbena_set(request, VERBENA_CPL_TX_PKT_TYPE, VERBENA_ETHER_TYPE_ARP);
  uint8_t* arp = request + VERBENA_CPL_TX_PKT_BYTES;
  verbena_set(arp, VERBENA_ARP_HARDWARE, VERBENA_ARP_HARDWARE_INFINIBAND);
  verbena_set(arp, VERBENA_ARP_PROTOCOL, VERBENA_ETHER_TYPE_IPV4);
  verbena_set(arp, VERBENA_ARP_HARDWARE_BYTES, HARDWARE_ADDRESS_BYTES);
  verbena_set(arp, VERBENA_ARP_PROTOCOL_BYTES, sizeof target);
  verbena_set(arp, VERBENA_ARP_OPERATION,
              question == NULL ? VERBENA_ARP_OPERATION_REQUEST : VERBENA_ARP_OPERATION_REPLY);
  verbena_set(arp, VERBENA_ARP_SENDER_QP, VERBENA_CPL_IPOIB_QP);
  verbena_set(arp, VERBENA_ARP_SENDER_GID_PREFIX, uplink->port.gid_prefix);
  verbena_set(arp, VERBENA_ARP_SENDER_GID_GUID, uplink->port.guid);
  verbena_set(arp, VERBENA_ARP_SENDER_ADDRESS, uplink->address);
  verbena_set(arp, VERBENA_ARP_TARGET_ADDRESS, target);
  if (question != NULL) {
    memcpy(arp + TARGET_AT, question + SENDER_AT, HARDWARE_ADDRESS_BYTES);
  }
  uplink_post_cpl(uplink, request, sizeof request, VERBENA_CPL_OPCODE_TX_PKT, 0);
}

/* NULL if the latest message is none. */
static const uint8_t* arp_packet(const struct uplink* uplink) {
  return verbena_get(uplink->message, VERBENA_CPL_HEADER_OPCODE) == VERBENA_CPL_OPCODE_RX_PKT
             ? uplink->message + VERBENA_CPL_RX_PKT_BYTES
             : NULL;
}

bool uplink_receive(struct uplink* uplink, int timeout_ms) {
  struct verbena_entry entry;
  while (!queue_take(&uplink->nic->queues[VERBENA_QUEUE_OFFLOAD_TO_HOST], &entry, uplink->message,
                     sizeof uplink->message)) {
    if (!nic_wait(uplink->nic, timeout_ms)) {
      return false;
    }
  }
  const uint8_t* arp = arp_packet(uplink);
  if (arp != NULL && verbena_get(arp, VERBENA_ARP_OPERATION) == VERBENA_ARP_OPERATION_REQUEST &&
      verbena_get(arp, VERBENA_ARP_TARGET_ADDRESS) == uplink->address) {
    send_arp(uplink, verbena_get(uplink->message, VERBENA_CPL_RX_PKT_FROM),
             verbena_get(arp, VERBENA_ARP_SENDER_ADDRESS), arp);
  }
  return true;
}

uint64_t uplink_resolve(struct uplink* uplink, uint32_t address) {
  enum { TRIES = 200, TIMEOUT_MS = 100 };
  /* The first can be lost, as switches learn of a group's new member after the member does. */
  for (int tried = 0; tried < TRIES; ++tried) {
    send_arp(uplink, VERBENA_CPL_BROADCAST, address, NULL);
    while (uplink_receive(uplink, TIMEOUT_MS)) {
      const uint8_t* arp = arp_packet(uplink);
      if (arp != NULL && verbena_get(arp, VERBENA_ARP_SENDER_ADDRESS) == address) {
        return verbena_get(uplink->message, VERBENA_CPL_RX_PKT_FROM);
      }
    }
  }
  fail("the peer does not answer ARP");
}
