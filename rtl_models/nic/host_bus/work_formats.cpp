#include "verbena/rtl_models/nic/host_bus/work_formats.hpp"

#include <endian.h>

namespace verbena::chip {
namespace {

using entries::kBytesOf;
using entries::load;

bool has(const entries::SendRequest& request, entries::SendFlag flag) {
  return (request.flags & raw(flag)) != 0;
}

bool fits(std::uint32_t segments, wire::ConstBytes room) {
  return segments <= room.size() / kBytesOf<entries::Segment>;
}

// Returns their length. The rxe provider's own sum is wrong for ibv_wr_set_sge_list().
std::uint64_t take_segments(std::uint32_t count, wire::ConstBytes list, std::vector<Segment>& out) {
  std::uint64_t length = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto entry = load<entries::Segment>(list.subspan(i * kBytesOf<entries::Segment>));
    out.push_back({entry.address, entry.length, entry.key});
    length += entry.length;
  }
  return length;
}

bool supports(QpType type, std::uint32_t opcode) {
  switch (type) {
    case QpType::kRc:
      return opcode <= raw(WorkOpcode::kSendWithInvalidate) ||
             opcode == raw(WorkOpcode::kAtomicWrite);
    case QpType::kUc:
      return opcode <= raw(WorkOpcode::kSendWithImmediate) ||
             opcode == raw(WorkOpcode::kLocalInvalidate) || opcode == raw(WorkOpcode::kBindWindow);
    case QpType::kIwarp:
      return opcode == raw(WorkOpcode::kWrite) || opcode == raw(WorkOpcode::kSend) ||
             opcode == raw(WorkOpcode::kRead);
    default:
      return opcode == raw(WorkOpcode::kSend) || opcode == raw(WorkOpcode::kSendWithImmediate);
  }
}

WorkStatus take_data(const entries::SendRequest& request, wire::ConstBytes rest, SendWork& work) {
  const bool needs_buffer = work.opcode == WorkOpcode::kRead || is_atomic(work.opcode);
  // ibv_wr_set_inline_data() does not set the flag.
  if (has(request, entries::SendFlag::kInline) || (request.segments == 0 && request.length != 0)) {
    if (needs_buffer || request.length > rest.size()) {
      return WorkStatus::kLocalQpOperation;
    }
    work.length = request.length;
    work.inline_data.assign(rest.begin(), rest.begin() + work.length);
    return WorkStatus::kSuccess;
  }
  if (!fits(request.segments, rest) || work.opcode == WorkOpcode::kAtomicWrite) {
    return WorkStatus::kLocalQpOperation;
  }
  const std::uint64_t length = take_segments(request.segments, rest, work.segments);
  if (length > kMaxMessageBytes || (is_atomic(work.opcode) && length != sizeof(std::uint64_t))) {
    return WorkStatus::kLocalLength;
  }
  work.length = static_cast<std::uint32_t>(length);
  return WorkStatus::kSuccess;
}

entries::CompletionOpcode completion_opcode(WorkOpcode opcode) {
  using enum entries::CompletionOpcode;
  constexpr std::array kOpcodes{
      kWrite,       kWrite,           kSend,       kSend, kRead, kCompareAndSwap,
      kFetchAndAdd, kLocalInvalidate, kBindWindow, kSend};
  return opcode == WorkOpcode::kAtomicWrite ? kAtomicWrite : kOpcodes[raw(opcode)];
}

}  // namespace

ParsedSend parse_send(wire::ConstBytes slot, QpType type) {
  using enum entries::SendFlag;
  const auto request = load<entries::SendRequest>(slot);
  ParsedSend parsed;
  SendWork& work = parsed.work;
  work.id = request.id;
  if (!supports(type, request.opcode)) {
    work.defect = WorkStatus::kLocalQpOperation;
    return parsed;
  }
  work.opcode = static_cast<WorkOpcode>(request.opcode);
  work.signaled = has(request, kSignaled);
  work.solicited = has(request, kSolicited);
  work.fence = has(request, kFence);
  work.immediate = be32toh(request.immediate);
  if (work.opcode == WorkOpcode::kBindWindow) {
    work.inline_data.resize(kBytesOf<entries::WindowOperands>);
    entries::store(work.inline_data, request.window);
  } else if (work.opcode == WorkOpcode::kLocalInvalidate ||
             work.opcode == WorkOpcode::kSendWithInvalidate) {
    work.remote_key = request.invalidate_key;
  } else if (type == QpType::kUd) {
    work.remote_qp = Qpn{request.datagram.qp & raw(kMulticastQp)};
    work.remote_qkey = request.datagram.qkey;
    parsed.address_handle = request.datagram.address_handle;
  } else if (is_atomic(work.opcode)) {
    work.remote_address = request.atomic.address;
    work.remote_key = request.atomic.key;
    work.compare_or_add = request.atomic.compare_or_add;
    work.swap = request.atomic.swap;
  } else {
    work.remote_address = request.rdma.address;
    work.remote_key = request.rdma.key;
  }
  if (!is_local(work.opcode)) {
    work.defect = take_data(request, slot.subspan(kBytesOf<entries::SendRequest>), work);
  }
  return parsed;
}

ReceiveWork parse_receive(wire::ConstBytes slot) {
  const auto request = load<entries::ReceiveRequest>(slot);
  const wire::ConstBytes rest = slot.subspan(kBytesOf<entries::ReceiveRequest>);
  ReceiveWork work;
  work.id = request.id;
  // A malformed one has no room, and so fails for its length.
  if (fits(request.segments, rest)) {
    work.length = take_segments(request.segments, rest, work.segments);
  }
  return work;
}

CompletionEntry completion_of(Qpn qp, const SendWork& work, WorkStatus status) {
  return entries::encode(entries::Completion{.id = work.id,
                                             .status = raw(status),
                                             .opcode = raw(completion_opcode(work.opcode)),
                                             .length = work.length,
                                             .qp = qp});
}

CompletionEntry completion_of(Qpn qp, const ReceiveWork& work, const Reception& reception) {
  using enum entries::CompletionOpcode;
  using enum entries::CompletionFlag;
  // These two fields lie at one offset.
  const std::uint32_t shared_word = reception.invalidated
                                        ? raw(*reception.invalidated)
                                        : htobe32(reception.immediate.value_or(0));
  return entries::encode(entries::Completion{
      .id = work.id,
      .status = raw(reception.status),
      .opcode = raw(reception.by_write ? kReceiveByWrite : kReceive),
      .length = reception.bytes,
      .immediate = shared_word,
      .invalidated_key = MemoryKey{shared_word},
      .qp = qp,
      .source_qp = reception.source_qp,
      .flags = (reception.has_grh ? raw(kGrh) : 0U) | (reception.immediate ? raw(kImmediate) : 0U) |
               (reception.invalidated ? raw(kInvalidated) : 0U),
      .source_lid = reception.source,
      .sl = reception.sl,
      .path_bits = reception.path_bits});
}

}  // namespace verbena::chip
