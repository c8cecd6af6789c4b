#include "verbena/rtl_models/nic/host_bus/work_formats.hpp"

#include <endian.h>
#include <linux/stddef.h>

// Linux's form holds an empty structure, which takes room in C++ and moves what follows.
#undef __DECLARE_FLEX_ARRAY
// NOLINTNEXTLINE(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-identifier-naming)
#define __DECLARE_FLEX_ARRAY(type, name) __extension__ type name[0]

#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>

#include <bit>
#include <cstddef>
#include <cstring>

namespace verbena::chip {
namespace {

static_assert(sizeof(rxe_send_wqe) == RingPlace::kSendBytes);
static_assert(sizeof(rxe_recv_wqe) == RingPlace::kReceiveBytes);
static_assert(sizeof(rxe_sge) == RingPlace::kSegmentBytes);
static_assert(sizeof(ib_uverbs_wc) == RingPlace::kCompletionBytes);
static_assert(offsetof(rxe_queue_buf, producer_index) == RingPlace::kProducerOffset);
static_assert(offsetof(rxe_queue_buf, consumer_index) == RingPlace::kConsumerOffset);
static_assert(offsetof(rxe_queue_buf, data) == RingPlace::kSlotsOffset);

// From libibverbs' ibv_send_flags, ibv_wc_flags and ibv_wc_opcode.
constexpr std::uint32_t kFence = 1;
constexpr std::uint32_t kSignaled = 2;
constexpr std::uint32_t kSolicited = 4;
constexpr std::uint32_t kInline = 8;
constexpr std::uint32_t kHasGrh = 1;
constexpr std::uint32_t kHasImmediate = 2;
constexpr std::uint32_t kReceived = 128;
constexpr std::uint32_t kReceivedByWrite = 129;

template <class Structure>
Structure load(wire::ConstBytes bytes) {
  Structure structure;
  std::memcpy(&structure, bytes.data(), sizeof structure);
  return structure;
}

bool fits(std::uint32_t segments, wire::ConstBytes room) {
  return segments <= room.size() / sizeof(rxe_sge);
}

// Returns their length. The provider's own sum is wrong for ibv_wr_set_sge_list().
std::uint64_t take_segments(std::uint32_t count, wire::ConstBytes list, std::vector<Segment>& out) {
  std::uint64_t length = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto entry = load<rxe_sge>(list.subspan(i * sizeof(rxe_sge)));
    out.push_back({entry.addr, entry.length, MemoryKey{entry.lkey}});
    length += entry.length;
  }
  return length;
}

bool supports(QpType type, std::uint32_t opcode) {
  switch (type) {
    case QpType::kRc:
      return opcode <= raw(WorkOpcode::kFetchAndAdd);
    case QpType::kUc:
      return opcode <= raw(WorkOpcode::kSendWithImmediate);
    case QpType::kIwarp:
      return opcode == raw(WorkOpcode::kWrite) || opcode == raw(WorkOpcode::kSend) ||
             opcode == raw(WorkOpcode::kRead);
    default:
      return opcode == raw(WorkOpcode::kSend) || opcode == raw(WorkOpcode::kSendWithImmediate);
  }
}

WorkStatus take_data(const rxe_send_wqe& wqe, wire::ConstBytes rest, SendWork& work) {
  // ibv_wr_set_inline_data() does not set the flag.
  if ((wqe.wr.send_flags & kInline) != 0 || (wqe.dma.num_sge == 0 && wqe.dma.length != 0)) {
    if (work.opcode >= WorkOpcode::kRead || wqe.dma.length > rest.size()) {
      return WorkStatus::kLocalQpOperation;
    }
    work.length = wqe.dma.length;
    work.inline_data.assign(rest.begin(), rest.begin() + work.length);
    return WorkStatus::kSuccess;
  }
  if (!fits(wqe.dma.num_sge, rest)) {
    return WorkStatus::kLocalQpOperation;
  }
  const std::uint64_t length = take_segments(wqe.dma.num_sge, rest, work.segments);
  if (length > kMaxMessageBytes ||
      (work.opcode > WorkOpcode::kRead && length != sizeof(std::uint64_t))) {
    return WorkStatus::kLocalLength;
  }
  work.length = static_cast<std::uint32_t>(length);
  return WorkStatus::kSuccess;
}

}  // namespace

ParsedSend parse_send(wire::ConstBytes slot, QpType type) {
  const auto wqe = load<rxe_send_wqe>(slot);
  const rxe_send_wr& request = wqe.wr;
  ParsedSend parsed;
  SendWork& work = parsed.work;
  work.id = request.wr_id;
  if (!supports(type, request.opcode)) {
    work.defect = WorkStatus::kLocalQpOperation;
    return parsed;
  }
  work.opcode = static_cast<WorkOpcode>(request.opcode);
  work.signaled = (request.send_flags & kSignaled) != 0;
  work.solicited = (request.send_flags & kSolicited) != 0;
  work.fence = (request.send_flags & kFence) != 0;
  work.immediate = be32toh(request.ex.imm_data);
  if (type == QpType::kUd) {
    work.remote_qp = Qpn{request.wr.ud.remote_qpn & raw(kMulticastQp)};
    work.remote_qkey = request.wr.ud.remote_qkey;
    parsed.address_handle = ContextNumber{request.wr.ud.ah_num};
  } else if (work.opcode > WorkOpcode::kRead) {
    work.remote_address = request.wr.atomic.remote_addr;
    work.remote_key = MemoryKey{request.wr.atomic.rkey};
    work.compare_or_add = request.wr.atomic.compare_add;
    work.swap = request.wr.atomic.swap;
  } else {
    work.remote_address = request.wr.rdma.remote_addr;
    work.remote_key = MemoryKey{request.wr.rdma.rkey};
  }
  work.defect = take_data(wqe, slot.subspan(sizeof wqe), work);
  return parsed;
}

ReceiveWork parse_receive(wire::ConstBytes slot) {
  const auto wqe = load<rxe_recv_wqe>(slot);
  const wire::ConstBytes rest = slot.subspan(sizeof wqe);
  ReceiveWork work;
  work.id = wqe.wr_id;
  // A malformed one has no room, and so fails for its length.
  if (fits(wqe.dma.num_sge, rest)) {
    work.length = take_segments(wqe.dma.num_sge, rest, work.segments);
  }
  return work;
}

CompletionEntry completion_of(Qpn qp, const SendWork& work, WorkStatus status) {
  constexpr std::array kOpcodes{
      IB_UVERBS_WC_RDMA_WRITE, IB_UVERBS_WC_RDMA_WRITE, IB_UVERBS_WC_SEND,     IB_UVERBS_WC_SEND,
      IB_UVERBS_WC_RDMA_READ,  IB_UVERBS_WC_COMP_SWAP,  IB_UVERBS_WC_FETCH_ADD};
  ib_uverbs_wc entry{};
  entry.wr_id = work.id;
  entry.status = raw(status);
  entry.opcode = kOpcodes[raw(work.opcode)];
  entry.byte_len = work.length;
  entry.qp_num = raw(qp);
  return std::bit_cast<CompletionEntry>(entry);
}

CompletionEntry completion_of(Qpn qp, const ReceiveWork& work, const Reception& reception) {
  ib_uverbs_wc entry{};
  entry.wr_id = work.id;
  entry.status = raw(reception.status);
  entry.opcode = reception.by_write ? kReceivedByWrite : kReceived;
  entry.byte_len = reception.bytes;
  entry.ex.imm_data = htobe32(reception.immediate.value_or(0));
  entry.qp_num = raw(qp);
  entry.src_qp = raw(reception.source_qp);
  entry.wc_flags = (reception.has_grh ? kHasGrh : 0) | (reception.immediate ? kHasImmediate : 0);
  entry.slid = raw(reception.source);
  entry.sl = raw(reception.sl);
  entry.dlid_path_bits = reception.path_bits;
  return std::bit_cast<CompletionEntry>(entry);
}

}  // namespace verbena::chip
