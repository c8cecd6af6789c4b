/* This compiles only if nic.h agrees with Linux's headers: the configuration space with PCI's, and
 * the verbs rings with those of the rxe provider, which stock programs use. */

#include <linux/pci_regs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <verbena/host/device/nic.h>

#define EQUAL(ours, theirs) static_assert((uint64_t)(ours) == (uint64_t)(theirs), #ours)
#define CONFIG(ours, theirs) EQUAL(VERBENA_PCI_CONFIG_##ours, theirs)
#define UPPER(half) ((uint32_t)(half) << 16)

CONFIG(ID, PCI_VENDOR_ID);
CONFIG(COMMAND, PCI_COMMAND);
CONFIG(COMMAND_MEMORY, PCI_COMMAND_MEMORY);
CONFIG(COMMAND_BUS_MASTER, PCI_COMMAND_MASTER);
CONFIG(COMMAND_HAS_CAPABILITIES, UPPER(PCI_STATUS_CAP_LIST));
CONFIG(CLASS_CODE, PCI_CLASS_REVISION);
CONFIG(BAR0_LOW, PCI_BASE_ADDRESS_0);
CONFIG(BAR0_LOW_KIND, PCI_BASE_ADDRESS_MEM_TYPE_MASK);
CONFIG(BAR0_LOW_KIND_RESET << 1, PCI_BASE_ADDRESS_MEM_TYPE_64);
CONFIG(BAR0_HIGH, PCI_BASE_ADDRESS_1);
CONFIG(CAPABILITIES, PCI_CAPABILITY_LIST);

CONFIG(EXPRESS, VERBENA_PCI_CONFIG_CAPABILITIES_FIRST_RESET);
CONFIG(EXPRESS_ID_RESET, PCI_CAP_ID_EXP);
CONFIG(EXPRESS_VERSION, UPPER(PCI_EXP_FLAGS_VERS));
CONFIG(DEVICE_CAPABILITIES, VERBENA_PCI_CONFIG_EXPRESS + PCI_EXP_DEVCAP);
CONFIG(DEVICE_CAPABILITIES_MAX_PAYLOAD, PCI_EXP_DEVCAP_PAYLOAD);
CONFIG(DEVICE_CAPABILITIES_FUNCTION_RESET, PCI_EXP_DEVCAP_FLR);
CONFIG(DEVICE_CONTROL, VERBENA_PCI_CONFIG_EXPRESS + PCI_EXP_DEVCTL);
CONFIG(DEVICE_CONTROL_MAX_PAYLOAD, PCI_EXP_DEVCTL_PAYLOAD);
CONFIG(DEVICE_CONTROL_MAX_READ_REQUEST, PCI_EXP_DEVCTL_READRQ);
CONFIG(DEVICE_CONTROL_FUNCTION_RESET, PCI_EXP_DEVCTL_BCR_FLR);
CONFIG(LINK_CAPABILITIES, VERBENA_PCI_CONFIG_EXPRESS + PCI_EXP_LNKCAP);
CONFIG(LINK_CAPABILITIES_GENERATION, PCI_EXP_LNKCAP_SLS);
CONFIG(LINK_CAPABILITIES_LANES, PCI_EXP_LNKCAP_MLW);
CONFIG(LINK_STATUS + 2, VERBENA_PCI_CONFIG_EXPRESS + PCI_EXP_LNKSTA);
CONFIG(LINK_STATUS_GENERATION, UPPER(PCI_EXP_LNKSTA_CLS));
CONFIG(LINK_STATUS_LANES, UPPER(PCI_EXP_LNKSTA_NLW));

CONFIG(MSIX_CONTROL, VERBENA_PCI_CONFIG_EXPRESS_NEXT_RESET);
CONFIG(MSIX_CONTROL_ID_RESET, PCI_CAP_ID_MSIX);
CONFIG(MSIX_CONTROL_LAST_VECTOR, UPPER(PCI_MSIX_FLAGS_QSIZE));
CONFIG(MSIX_CONTROL_LAST_VECTOR_RESET, VERBENA_MSIX_COUNT - 1);
CONFIG(MSIX_CONTROL_MASK_ALL, UPPER(PCI_MSIX_FLAGS_MASKALL));
CONFIG(MSIX_CONTROL_ENABLE, UPPER(PCI_MSIX_FLAGS_ENABLE));
CONFIG(MSIX_TABLE, VERBENA_PCI_CONFIG_MSIX_CONTROL + PCI_MSIX_TABLE);
CONFIG(MSIX_PENDING, VERBENA_PCI_CONFIG_MSIX_CONTROL + PCI_MSIX_PBA);
CONFIG(MSIX_PENDING_PLACE_RESET, VERBENA_MSIX_PENDING_BITS);

#define VECTOR_3 (VERBENA_PCI_CONFIG_MSIX_TABLE_PLACE_RESET + 3 * PCI_MSIX_ENTRY_SIZE)
EQUAL(VERBENA_MSIX_ADDRESS_LOW(3), VECTOR_3 + PCI_MSIX_ENTRY_LOWER_ADDR);
EQUAL(VERBENA_MSIX_ADDRESS_HIGH(3), VECTOR_3 + PCI_MSIX_ENTRY_UPPER_ADDR);
EQUAL(VERBENA_MSIX_DATA(3), VECTOR_3 + PCI_MSIX_ENTRY_DATA);
EQUAL(VERBENA_MSIX_CONTROL(3), VECTOR_3 + PCI_MSIX_ENTRY_VECTOR_CTRL);
EQUAL(VERBENA_MSIX_CONTROL_MASKED, PCI_MSIX_ENTRY_CTRL_MASKBIT);

#define SIZE(ours, theirs) EQUAL(sizeof(struct verbena_##ours), sizeof(struct theirs))
#define FIELD(ours, field, theirs, their_field)                                        \
  EQUAL(offsetof(struct verbena_##ours, field), offsetof(struct theirs, their_field)); \
  EQUAL(sizeof(((struct verbena_##ours*)0)->field), sizeof(((struct theirs*)0)->their_field))

SIZE(ring_header, rxe_queue_buf);
FIELD(ring_header, producer, rxe_queue_buf, producer_index);
FIELD(ring_header, consumer, rxe_queue_buf, consumer_index);

SIZE(segment, rxe_sge);
FIELD(segment, address, rxe_sge, addr);
FIELD(segment, length, rxe_sge, length);
FIELD(segment, key, rxe_sge, lkey);

SIZE(send_request, rxe_send_wqe);
FIELD(send_request, id, rxe_send_wqe, wr.wr_id);
FIELD(send_request, opcode, rxe_send_wqe, wr.opcode);
FIELD(send_request, flags, rxe_send_wqe, wr.send_flags);
FIELD(send_request, immediate, rxe_send_wqe, wr.ex.imm_data);
FIELD(send_request, rdma.address, rxe_send_wqe, wr.wr.rdma.remote_addr);
FIELD(send_request, rdma.key, rxe_send_wqe, wr.wr.rdma.rkey);
FIELD(send_request, atomic.address, rxe_send_wqe, wr.wr.atomic.remote_addr);
FIELD(send_request, atomic.compare_or_add, rxe_send_wqe, wr.wr.atomic.compare_add);
FIELD(send_request, atomic.swap, rxe_send_wqe, wr.wr.atomic.swap);
FIELD(send_request, atomic.key, rxe_send_wqe, wr.wr.atomic.rkey);
FIELD(send_request, datagram.qp, rxe_send_wqe, wr.wr.ud.remote_qpn);
FIELD(send_request, datagram.qkey, rxe_send_wqe, wr.wr.ud.remote_qkey);
FIELD(send_request, datagram.address_handle, rxe_send_wqe, wr.wr.ud.ah_num);
FIELD(send_request, length, rxe_send_wqe, dma.length);
FIELD(send_request, segments, rxe_send_wqe, dma.num_sge);

SIZE(receive_request, rxe_recv_wqe);
FIELD(receive_request, id, rxe_recv_wqe, wr_id);
FIELD(receive_request, segments, rxe_recv_wqe, dma.num_sge);

SIZE(completion, ib_uverbs_wc);
FIELD(completion, id, ib_uverbs_wc, wr_id);
FIELD(completion, status, ib_uverbs_wc, status);
FIELD(completion, opcode, ib_uverbs_wc, opcode);
FIELD(completion, length, ib_uverbs_wc, byte_len);
FIELD(completion, immediate, ib_uverbs_wc, ex.imm_data);
FIELD(completion, qp, ib_uverbs_wc, qp_num);
FIELD(completion, source_qp, ib_uverbs_wc, src_qp);
FIELD(completion, flags, ib_uverbs_wc, wc_flags);
FIELD(completion, source_lid, ib_uverbs_wc, slid);
FIELD(completion, sl, ib_uverbs_wc, sl);
FIELD(completion, path_bits, ib_uverbs_wc, dlid_path_bits);

EQUAL(VERBENA_WORK_OPCODE_WRITE, IB_UVERBS_WR_RDMA_WRITE);
EQUAL(VERBENA_WORK_OPCODE_WRITE_WITH_IMMEDIATE, IB_UVERBS_WR_RDMA_WRITE_WITH_IMM);
EQUAL(VERBENA_WORK_OPCODE_SEND, IB_UVERBS_WR_SEND);
EQUAL(VERBENA_WORK_OPCODE_SEND_WITH_IMMEDIATE, IB_UVERBS_WR_SEND_WITH_IMM);
EQUAL(VERBENA_WORK_OPCODE_READ, IB_UVERBS_WR_RDMA_READ);
EQUAL(VERBENA_WORK_OPCODE_COMPARE_AND_SWAP, IB_UVERBS_WR_ATOMIC_CMP_AND_SWP);
EQUAL(VERBENA_WORK_OPCODE_FETCH_AND_ADD, IB_UVERBS_WR_ATOMIC_FETCH_AND_ADD);
EQUAL(VERBENA_COMPLETION_OPCODE_SEND, IB_UVERBS_WC_SEND);
EQUAL(VERBENA_COMPLETION_OPCODE_WRITE, IB_UVERBS_WC_RDMA_WRITE);
EQUAL(VERBENA_COMPLETION_OPCODE_READ, IB_UVERBS_WC_RDMA_READ);
EQUAL(VERBENA_COMPLETION_OPCODE_COMPARE_AND_SWAP, IB_UVERBS_WC_COMP_SWAP);
EQUAL(VERBENA_COMPLETION_OPCODE_FETCH_AND_ADD, IB_UVERBS_WC_FETCH_ADD);
