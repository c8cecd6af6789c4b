/* Uses libverbena-device and the NIC wrongly, on top of examples/own-driver. The argument names a
 * case, and the status is 0 if each of its steps had the outcome that the guide gives. */

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "uplink.h"
#include "verbs.h"

#define CHECK(condition) ((condition) ? (void)0 : fail("line %d: %s", __LINE__, #condition))

enum { BOTH = VERBENA_DMA_READ | VERBENA_DMA_WRITE, PAGE = 4096, PATIENCE_MS = 60000 };
static const uint64_t spare_iova = 1ULL << 40;

static struct nic nic;
static struct verbena_device* device;

static void await_readable(int descriptor) {
  struct pollfd watched = {descriptor, POLLIN, 0};
  CHECK(poll(&watched, 1, PATIENCE_MS) == 1);
}

static struct verbena_fault next_fault(void) {
  struct verbena_fault fault;
  await_readable(verbena_device_fault_fd(device));
  CHECK(verbena_device_take_fault(device, &fault) == 1);
  return fault;
}

static struct verbena_event next_error(enum verbena_error code, uint32_t number) {
  struct verbena_entry entry;
  struct verbena_event event;
  while (!queue_take(&nic.queues[VERBENA_QUEUE_EVENTS], &entry, &event, sizeof event)) {
    CHECK(function_wait(&nic.function, PATIENCE_MS));
  }
  if (event.kind != VERBENA_EVENT_KIND_ERROR || event.code != code || event.number != number) {
    fail("expected error %d of %#x, and got kind %d, code %d of %#x", code, number, event.kind,
         event.code, event.number);
  }
  return event;
}

/* Also checks that it is the latest. */
static struct verbena_event expect_error(enum verbena_error code, uint32_t number) {
  const struct verbena_event event = next_error(code, number);
  CHECK(verbena_field_get(VERBENA_BAR_ERROR_CODE, verbena_device_read(device, VERBENA_BAR_ERROR)) ==
        code);
  return event;
}

static void post_command(uint16_t id, uint32_t length) {
  uint8_t mad[VERBENA_MAD_BYTES] = {1, VERBENA_MAD_CLASS_LID_ROUTED, 1, VERBENA_METHOD_SET};
  verbena_set(mad, VERBENA_MAD_ATTRIBUTE, id);
  queue_post(&nic.queues[VERBENA_QUEUE_COMMAND_TO_NIC],
             (struct verbena_entry){.length = length, .port = PORT}, mad);
}

static void wait_for_test(void) {
  puts("waiting");
  fflush(stdout);
  getchar();
}

static void make_mistakes(void) {
  const struct queue* commands = &nic.queues[VERBENA_QUEUE_COMMAND_TO_NIC];
  const uint32_t doorbell = VERBENA_MESSAGE_QUEUE_DOORBELL(commands->number);
  verbena_device_write(device, VERBENA_BAR_QP_DOORBELL, 0x4321);
  CHECK(expect_error(VERBENA_ERROR_BAD_DOORBELL, VERBENA_BAR_QP_DOORBELL).detail == 0x4321);
  verbena_device_write(device, doorbell, commands->position + 1);
  expect_error(VERBENA_ERROR_BAD_DOORBELL, doorbell);
  verbena_device_write(device, doorbell, commands->position + 2 * commands->bytes);
  expect_error(VERBENA_ERROR_QUEUE_OVERRUN, commands->number);
  post_command(0xFF7F, VERBENA_MAD_BYTES);
  expect_error(VERBENA_ERROR_UNKNOWN_COMMAND, 0xFF7F);
  post_command(VERBENA_COMMAND_CREATE_QP, VERBENA_MAD_BYTES);
  expect_error(VERBENA_ERROR_REFUSED_COMMAND, VERBENA_COMMAND_CREATE_QP);
  post_command(VERBENA_COMMAND_CREATE_QP, 100);
  expect_error(VERBENA_ERROR_BAD_ENTRY, commands->number);
  CHECK(verbena_device_read(device, 0xF00) == UINT32_MAX);
  expect_error(VERBENA_ERROR_BAD_REGISTER, 0xF00);
  const uint8_t nonsense[16] = {0x7F};
  queue_post(&nic.queues[VERBENA_QUEUE_OFFLOAD_TO_NIC],
             (struct verbena_entry){.length = sizeof nonsense}, nonsense);
  expect_error(VERBENA_ERROR_BAD_WORK_REQUEST, 0x7F000000);
  CHECK(nic_wait_for_port(&nic).lid != 0);
}

/* Goes on until the test closes standard input. */
static void mistakes(void) {
  struct pollfd input = {0, POLLIN, 0};
  make_mistakes();
  puts("waiting");
  fflush(stdout);
  while (poll(&input, 1, 10) == 0) {
    make_mistakes();
  }
}

#define REFUSED(call, error) CHECK((call) == -1 && errno == (error))

static void arguments(void) {
  static uint8_t memory[PAGE];
  CHECK(verbena_device_map(device, memory, spare_iova, PAGE, BOTH) == 0);
  REFUSED(verbena_device_map(device, memory, spare_iova + PAGE - 1, 1, BOTH), EEXIST);
  REFUSED(verbena_device_map(device, memory, spare_iova - 1, 2, BOTH), EEXIST);
  REFUSED(verbena_device_map(device, memory, UINT64_MAX, 2, BOTH), EINVAL);
  REFUSED(verbena_device_map(device, memory, 0xFEE00000 - 1, 2, BOTH), EINVAL);
  REFUSED(verbena_device_map(device, memory, 0xFEEFFFFF, 1, BOTH), EINVAL);
  REFUSED(verbena_device_map(device, memory, 0, 0, BOTH), EINVAL);
  REFUSED(verbena_device_map(device, memory, 0, 1, 0), EINVAL);
  REFUSED(verbena_device_map(device, NULL, 0, 1, BOTH), EFAULT);
  REFUSED(verbena_device_unmap(device, spare_iova + 1), ENOENT);
  CHECK(verbena_device_map(device, memory, UINT64_MAX, 1, BOTH) == 0);
  CHECK(verbena_device_unmap(device, spare_iova) == 0);
  REFUSED(verbena_device_unmap(device, spare_iova), ENOENT);

  CHECK(verbena_device_bar_bytes(device) == 16384);
  REFUSED(verbena_device_write(device, 16384, 0), EINVAL);
  REFUSED(verbena_device_write_config(device, 4096, 0), EINVAL);
  CHECK(verbena_device_vectors(device) == VERBENA_MSIX_COUNT);
  REFUSED(verbena_device_interrupt_fd(device, VERBENA_MSIX_COUNT), EINVAL);
  CHECK(verbena_device_host_address(device, "nobody") == 0 && errno == ENOENT);
  CHECK(verbena_device_open() == NULL && errno == EBUSY);

  verbena_device_write_config(device, VERBENA_PCI_CONFIG_DEVICE_CONTROL,
                              VERBENA_PCI_CONFIG_DEVICE_CONTROL_FUNCTION_RESET);
  CHECK(verbena_device_read(device, VERBENA_MESSAGE_QUEUE_CONTROL(0)) == 0);
  CHECK(verbena_device_read_config(device, VERBENA_PCI_CONFIG_COMMAND) &
        VERBENA_PCI_CONFIG_COMMAND_BUS_MASTER);
  verbena_device_close(device);
  function_open(&nic.function);
  nic_start(&nic);
  CHECK(nic_wait_for_port(&nic).lid != 0);
}

/* Has the NIC read an empty entry at spare_iova + 64, and write its position at spare_iova. */
static void use_spare_queue(void) {
  const enum verbena_queue queue = VERBENA_QUEUE_QP0_TO_NIC;
  verbena_device_write(device, VERBENA_MESSAGE_QUEUE_ADDRESS_LOW(queue), (uint32_t)spare_iova);
  verbena_device_write(device, VERBENA_MESSAGE_QUEUE_ADDRESS_HIGH(queue), spare_iova >> 32);
  verbena_device_write(device, VERBENA_MESSAGE_QUEUE_CONTROL(queue),
                       VERBENA_MESSAGE_QUEUE_CONTROL_ENABLE |
                           verbena_field_prep(VERBENA_MESSAGE_QUEUE_CONTROL_LOG2_BYTES, 9));
  verbena_device_write(device, VERBENA_MESSAGE_QUEUE_DOORBELL(queue), 16);
}

static void expect_unreadable_entry(void) {
  use_spare_queue();
  const struct verbena_fault fault = next_fault();
  CHECK(fault.kind == VERBENA_FAULT_DMA_READ && fault.iova == spare_iova + 64 && fault.bytes == 16);
  CHECK(expect_error(VERBENA_ERROR_DMA_FAULT, 0).detail == fault.iova);
}

static void dma_faults(void) {
  uint32_t* memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  expect_unreadable_entry();
  /* The mapping ends in the middle of the entry. */
  CHECK(verbena_device_map(device, memory, spare_iova, 72, VERBENA_DMA_READ) == 0);
  expect_unreadable_entry();
  CHECK(verbena_device_map(device, memory + 18, spare_iova + 72, 8, VERBENA_DMA_WRITE) == 0);
  expect_unreadable_entry();

  /* The entry can be read across two mappings, but the position cannot be written. */
  CHECK(verbena_device_unmap(device, spare_iova + 72) == 0);
  CHECK(verbena_device_map(device, memory + 18, spare_iova + 72, 8, VERBENA_DMA_READ) == 0);
  use_spare_queue();
  const struct verbena_fault fault = next_fault();
  CHECK(fault.kind == VERBENA_FAULT_DMA_WRITE && fault.iova == spare_iova && memory[0] == 0);
  next_error(VERBENA_ERROR_BAD_ENTRY, VERBENA_QUEUE_QP0_TO_NIC);
  CHECK(expect_error(VERBENA_ERROR_DMA_FAULT, 0).detail == spare_iova);
}

static void lost_memory(void) {
  void* memory = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(verbena_device_map(device, memory, spare_iova, PAGE, BOTH) == 0);
  expect_unreadable_entry();
}

static void connect_to_itself(struct qp* qp) {
  const struct port port = nic_wait_for_port(&nic);
  qp_create(qp, &nic, PAGE);
  qp_connect(qp, 0, (struct qp_address){port.lid, qp->number, 0}, port.mtu);
}

static void unmapped_data(void) {
  struct qp qp;
  connect_to_itself(&qp);
  CHECK(verbena_device_unmap(device, qp.buffer.iova) == 0);
  qp_post_send(&qp);
  const struct verbena_fault fault = next_fault();
  CHECK(fault.kind == VERBENA_FAULT_DMA_READ && fault.iova == qp.buffer.iova);
  CHECK(expect_error(VERBENA_ERROR_DMA_FAULT, 0).detail == qp.buffer.iova);
  qp_next_completion(&qp); /* which ends the program with the request's status */
}

static void expect_cpl(struct uplink* uplink, enum verbena_cpl_opcode opcode) {
  do {
    CHECK(uplink_receive(uplink, PATIENCE_MS));
  } while (verbena_get(uplink->message, VERBENA_CPL_HEADER_OPCODE) == VERBENA_CPL_OPCODE_RX_PKT);
  CHECK(verbena_get(uplink->message, VERBENA_CPL_HEADER_OPCODE) == opcode);
}

/* The guide's steps for a server, which the example lacks. It prints what arrives on port 5000. */
static void accept_one(void) {
  static struct uplink uplink;
  const uint8_t* message = uplink.message;
  uplink_start(&uplink, &nic);
  uint8_t open[VERBENA_CPL_PASS_OPEN_REQ_BYTES] = {0};
  verbena_set(open, VERBENA_CPL_PASS_OPEN_REQ_LOCAL_ADDRESS, uplink.address);
  verbena_set(open, VERBENA_CPL_PASS_OPEN_REQ_LOCAL_PORT, 5000);
  verbena_set(open, VERBENA_CPL_PASS_OPEN_REQ_POLICY, VERBENA_CPL_POLICY_ASK);
  verbena_set(open, VERBENA_CPL_OPT0_MTU_INDEX, 15);
  uplink_post_cpl(&uplink, open, sizeof open, VERBENA_CPL_OPCODE_PASS_OPEN_REQ, 7);
  expect_cpl(&uplink, VERBENA_CPL_OPCODE_PASS_OPEN_RPL);
  puts("waiting");
  fflush(stdout);

  expect_cpl(&uplink, VERBENA_CPL_OPCODE_PASS_ACCEPT_REQ);
  CHECK(verbena_get(message, VERBENA_CPL_PASS_ACCEPT_REQ_STID) == 7);
  const uint32_t tid = verbena_get(message, VERBENA_CPL_HEADER_ID);
  uint8_t hop[VERBENA_CPL_L2T_WRITE_REQ_BYTES] = {0};
  verbena_set(hop, VERBENA_CPL_L2T_WRITE_REQ_ADDRESS,
              verbena_get(message, VERBENA_CPL_PASS_ACCEPT_REQ_FROM));
  uplink_post_cpl(&uplink, hop, sizeof hop, VERBENA_CPL_OPCODE_L2T_WRITE_REQ, 0);
  uint8_t reply[VERBENA_CPL_PASS_ACCEPT_RPL_BYTES] = {0};
  verbena_set(reply, VERBENA_CPL_PASS_ACCEPT_RPL_PEER_ADDRESS,
              verbena_get(message, VERBENA_CPL_PASS_ACCEPT_REQ_PEER_ADDRESS));
  verbena_set(reply, VERBENA_CPL_OPT0_MTU_INDEX, 15);
  verbena_set(reply, VERBENA_CPL_OPT0_RECEIVE_KIBIBYTES, 63);
  uplink_post_cpl(&uplink, reply, sizeof reply, VERBENA_CPL_OPCODE_PASS_ACCEPT_RPL, tid);
  expect_cpl(&uplink, VERBENA_CPL_OPCODE_PASS_ESTABLISH);

  expect_cpl(&uplink, VERBENA_CPL_OPCODE_RX_DATA);
  fwrite(message + VERBENA_CPL_RX_DATA_BYTES, 1, verbena_get(message, VERBENA_CPL_RX_DATA_LENGTH),
         stdout);
  expect_cpl(&uplink, VERBENA_CPL_OPCODE_PEER_CLOSE);
  uint8_t close[VERBENA_CPL_SHORT_REQUEST_BYTES] = {0};
  uplink_post_cpl(&uplink, close, sizeof close, VERBENA_CPL_OPCODE_CLOSE_CON_REQ, tid);
  expect_cpl(&uplink, VERBENA_CPL_OPCODE_CLOSE_CON_RPL);
}

static void chip_reset(void) {
  struct qp qp;
  qp_create(&qp, &nic, PAGE);
  qp_post_receive(&qp);
  wait_for_test();
  CHECK(next_fault().kind == VERBENA_FAULT_CHIP_RESET);
  CHECK(verbena_device_read(device, VERBENA_BAR_MAGIC) == UINT32_MAX);
  nic_start(&nic);
  CHECK(nic_wait_for_port(&nic).lid != 0);
  qp_create(&qp, &nic, PAGE);
}

static void fabric_ends(void) {
  wait_for_test();
  CHECK(next_fault().kind == VERBENA_FAULT_FABRIC_ENDED);
  CHECK(verbena_device_read(device, VERBENA_BAR_MAGIC) == UINT32_MAX && errno == EIO);
  verbena_device_close(device);
}

static void hold(void) {
  struct qp qp;
  qp_create(&qp, &nic, PAGE);
  wait_for_test();
}

/* For the function of foreign_function.cpp. */
static void drive_copier(void) {
  uint32_t words[2] = {0xC0FFEE, 0};
  device = verbena_device_open();
  CHECK(device != NULL && verbena_device_read_config(device, 0) == 0x1234);
  CHECK(verbena_device_bar_bytes(device) == 0x400 && verbena_device_vectors(device) == 3);
  CHECK(verbena_device_map(device, words, 0x5000, sizeof words, BOTH) == 0);
  verbena_device_write(device, 0, 0x5000);
  await_readable(verbena_device_interrupt_fd(device, 2));
  CHECK(words[1] == words[0]);
  verbena_device_write(device, 0, 0x5004);
  CHECK(next_fault().iova == 0x5008);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {
      {"mistakes", mistakes},           {"arguments", arguments},   {"dma_faults", dma_faults},
      {"lost_memory", lost_memory},     {"chip_reset", chip_reset}, {"fabric_ends", fabric_ends},
      {"unmapped_data", unmapped_data}, {"accept_one", accept_one}, {"hold", hold}};
  if (argc == 2 && strcmp(argv[1], "copier") == 0) {
    drive_copier();
    return 0;
  }
  function_open(&nic.function);
  device = nic.function.device;
  nic_start(&nic);
  for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof cases[0]; ++i) {
    if (strcmp(argv[1], cases[i].name) == 0) {
      cases[i].run();
      return 0;
    }
  }
  return 2;
}
