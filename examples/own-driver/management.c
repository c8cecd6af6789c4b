#include "management.h"

#include <inttypes.h>
#include <string.h>

void nic_start(struct nic* nic) {
  function_reset(&nic->function);
  for (enum verbena_queue number = 0; number <= VERBENA_QUEUE_EVENTS; ++number) {
    const bool carries_data =
        number == VERBENA_QUEUE_OFFLOAD_TO_NIC || number == VERBENA_QUEUE_OFFLOAD_TO_HOST;
    queue_enable(&nic->queues[number], &nic->function, number, carries_data ? 18 : 13);
  }
  function_enable_dma(&nic->function);
}

bool nic_wait(struct nic* nic, int timeout_ms) {
  const bool interrupted = function_wait(&nic->function, timeout_ms);
  struct verbena_entry entry;
  struct verbena_event event;
  /* A completion event needs no handling, as the caller polls its CQ next. */
  while (queue_take(&nic->queues[VERBENA_QUEUE_EVENTS], &entry, &event, sizeof event)) {
    if (event.kind == VERBENA_EVENT_KIND_ERROR) {
      fail("error event %u, with number %#x and detail %#" PRIx64, event.code, event.number,
           event.detail);
    }
  }
  return interrupted;
}

static void start_mad(struct nic* nic, uint8_t* mad, enum verbena_mad_class mad_class,
                      enum verbena_method method, uint16_t attribute) {
  const bool is_sa = mad_class == VERBENA_MAD_CLASS_SUBNET_ADMINISTRATION;
  memset(mad, 0, VERBENA_MAD_BYTES);
  verbena_set(mad, VERBENA_MAD_BASE_VERSION, 1);
  verbena_set(mad, VERBENA_MAD_CLASS, mad_class);
  verbena_set(mad, VERBENA_MAD_CLASS_VERSION, is_sa ? VERBENA_SA_CLASS_VERSION : 1);
  verbena_set(mad, VERBENA_MAD_METHOD, method);
  verbena_set(mad, VERBENA_MAD_TRANSACTION_ID, ++nic->transactions);
  verbena_set(mad, VERBENA_MAD_ATTRIBUTE, attribute);
}

/* Reads a queue until the response to the latest request, which then replaces `mad`. */
static bool await_response(struct nic* nic, enum verbena_queue queue, uint8_t* mad,
                           int timeout_ms) {
  do {
    struct verbena_entry entry;
    uint8_t arrived[VERBENA_MAD_BYTES];
    while (queue_take(&nic->queues[queue], &entry, arrived, sizeof arrived)) {
      if (verbena_get(arrived, VERBENA_MAD_METHOD) != VERBENA_METHOD_GET_RESPONSE ||
          verbena_get(arrived, VERBENA_MAD_TRANSACTION_ID) != nic->transactions) {
        continue;
      }
      if (verbena_get(arrived, VERBENA_MAD_STATUS) != VERBENA_MAD_STATUS_OK) {
        fail("attribute %#" PRIx64 " was refused with status %#" PRIx64,
             verbena_get(mad, VERBENA_MAD_ATTRIBUTE), verbena_get(arrived, VERBENA_MAD_STATUS));
      }
      memcpy(mad, arrived, sizeof arrived);
      return true;
    }
  } while (nic_wait(nic, timeout_ms));
  return false;
}

static void run_command(struct nic* nic, uint8_t* mad) {
  queue_post(&nic->queues[VERBENA_QUEUE_COMMAND_TO_NIC],
             (struct verbena_entry){.length = VERBENA_MAD_BYTES, .port = PORT}, mad);
  await_response(nic, VERBENA_QUEUE_COMMAND_TO_HOST, mad, -1);
}

void nic_command(struct nic* nic, uint16_t id, void* structure, size_t bytes) {
  uint8_t mad[VERBENA_MAD_BYTES];
  start_mad(nic, mad, VERBENA_MAD_CLASS_LID_ROUTED, VERBENA_METHOD_SET, id);
  memcpy(mad + VERBENA_SMP_DATA, structure, bytes);
  run_command(nic, mad);
  memcpy(structure, mad + VERBENA_SMP_DATA, bytes);
}

/* Returns the attribute, which lies in `mad`. */
static const uint8_t* get_attribute(struct nic* nic, uint8_t* mad, uint16_t attribute,
                                    uint32_t modifier) {
  start_mad(nic, mad, VERBENA_MAD_CLASS_LID_ROUTED, VERBENA_METHOD_GET, attribute);
  verbena_set(mad, VERBENA_MAD_MODIFIER, modifier);
  run_command(nic, mad);
  return mad + VERBENA_SMP_DATA;
}

struct port nic_wait_for_port(struct nic* nic) {
  uint8_t state[1] = {0};
  verbena_set(state, VERBENA_DRIVER_STATE_WANTS_EVENTS, 1);
  nic_command(nic, VERBENA_ATTRIBUTE_DRIVER_STATE, state, sizeof state);

  uint8_t mad[VERBENA_MAD_BYTES];
  const uint8_t* info = get_attribute(nic, mad, VERBENA_ATTRIBUTE_PORT_INFO, PORT);
  while (verbena_get(info, VERBENA_PORT_INFO_STATE) != VERBENA_PORT_STATE_ACTIVE) {
    /* With no command outstanding, the next entry is a port event. */
    struct verbena_entry entry;
    while (!queue_take(&nic->queues[VERBENA_QUEUE_COMMAND_TO_HOST], &entry, mad, sizeof mad)) {
      nic_wait(nic, -1);
    }
    info = get_attribute(nic, mad, VERBENA_ATTRIBUTE_PORT_INFO, PORT);
  }
  struct port port = {.gid_prefix = verbena_get(info, VERBENA_PORT_INFO_GID_PREFIX),
                      .lid = verbena_get(info, VERBENA_PORT_INFO_LID),
                      .sm_lid = verbena_get(info, VERBENA_PORT_INFO_SM_LID),
                      .sm_sl = verbena_get(info, VERBENA_PORT_INFO_SM_SL),
                      .mtu = verbena_get(info, VERBENA_PORT_INFO_NEIGHBOR_MTU)};
  port.guid = verbena_get(get_attribute(nic, mad, VERBENA_ATTRIBUTE_NODE_INFO, 0),
                          VERBENA_NODE_INFO_PORT_GUID);
  port.pkey =
      verbena_get(get_attribute(nic, mad, VERBENA_ATTRIBUTE_PKEY_TABLE, 0), VERBENA_BITS(0, 16));
  return port;
}

void nic_set_in_sa(struct nic* nic, const struct port* port, uint16_t attribute,
                   uint64_t components, void* record, size_t bytes) {
  enum { TRIES = 30, TIMEOUT_MS = 1000 };
  uint8_t mad[VERBENA_MAD_BYTES];
  start_mad(nic, mad, VERBENA_MAD_CLASS_SUBNET_ADMINISTRATION, VERBENA_METHOD_SET, attribute);
  verbena_set(mad, VERBENA_SA_COMPONENT_MASK, components);
  memcpy(mad + VERBENA_SA_DATA, record, bytes);
  const struct verbena_entry to_sa = {
      .length = sizeof mad, .port = PORT, .lid = port->sm_lid, .qp = 1, .sl = port->sm_sl};
  /* A MAD is a datagram, and can be lost. */
  for (int tried = 0; tried < TRIES; ++tried) {
    queue_post(&nic->queues[VERBENA_QUEUE_QP1_TO_NIC], to_sa, mad);
    if (await_response(nic, VERBENA_QUEUE_QP1_TO_HOST, mad, TIMEOUT_MS)) {
      memcpy(record, mad + VERBENA_SA_DATA, bytes);
      return;
    }
  }
  fail("the SA does not answer");
}
