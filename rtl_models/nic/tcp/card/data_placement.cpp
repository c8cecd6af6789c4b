#include "verbena/rtl_models/nic/tcp/card/data_placement.hpp"

namespace verbena::offload {
namespace {

namespace page_pod = wire::cpl::page_pod;

struct BufferFields {
  tcb::Field valid;
  tcb::Field ignores_push;
  tcb::Field offset;
  tcb::Field end;
  tcb::Field tag;
};

constexpr std::array<BufferFields, 2> kBuffers{
    {{tcb::kDdpBuf0Valid, tcb::kDdpPushDisable0, tcb::kRxDdpBuf0Offset, tcb::kRxDdpBuf0Len,
      tcb::kRxDdpBuf0Tag},
     {tcb::kDdpBuf1Valid, tcb::kDdpPushDisable1, tcb::kRxDdpBuf1Offset, tcb::kRxDdpBuf1Len,
      tcb::kRxDdpBuf1Tag}}};

}  // namespace

bool DataPlacement::write_pods(wire::ConstBytes request) {
  using namespace wire::cpl::ulp_mem_write;
  if (request.size() < kBytes || kCommand.get(request) != kWrite) {
    return false;
  }
  const wire::ConstBytes data = request.subspan(kBytes);
  const std::size_t start = std::size_t{kAddress.get(request)} * kUnit;
  if (data.size() % kUnit != 0 ||
      start + data.size() > std::size_t{page_pod::kCount} * page_pod::kBytes) {
    return false;
  }
  pods_.resize(std::max(pods_.size(), start + data.size()));
  std::ranges::copy(data, wire::Bytes(pods_).subspan(start).begin());
  return true;
}

bool DataPlacement::place(Tid tid) {
  using namespace wire::cpl;
  for (Tcb block = tcp_.read(tid); block.readable() > 0; block = tcp_.read(tid)) {
    const std::uint32_t active = block[tcb::kDdpActiveBuf];
    const BufferFields& buffer = kBuffers[active];
    if (!block.has(buffer.valid)) {
      break;
    }
    const std::uint32_t offset = block[buffer.offset];
    const std::uint32_t room = std::max(block[buffer.end], offset) - offset;
    const std::uint32_t size = std::min({block.readable(), room, rx_data::kMostPayload});
    const bool push = size == block.readable() && block.has(tcb::kRcvCoalesceLastPsh);
    const bool complete = size == room || (push && !block.has(buffer.ignores_push));
    data_.resize(size);
    tcp_.take(tid, data_);
    if (!write(tid, block[buffer.tag], offset, data_)) {
      return false;
    }
    tcp_.set_field(tid, buffer.offset, offset + size);
    if (complete) {
      tcp_.set_field(tid, buffer.valid, 0);
      tcp_.set_field(tid, tcb::kDdpActiveBuf, active ^ 1);
    }

    const wire::Bytes message =
        size > 0 ? host_.respond(Opcode::kRxDataDdp, tid, rx_data_ddp::kBytes, size)
                 : host_.respond(Opcode::kRxDdpComplete, tid, rx_ddp_complete::kBytes);
    if (size > 0) {
      rx_data_ddp::kLength.set(message, size);
      rx_data_ddp::kSequence.set(message, block.next_to_read().value);
    }
    const DdpReport report = size > 0 ? rx_data_ddp::kReport : rx_ddp_complete::kReport;
    report.buffer().set(message, active);
    report.complete().set(message, complete);
    report.push().set(message, push);
    report.offset().set(message, offset);
  }
  return true;
}

std::optional<DataPlacement::Run> DataPlacement::find(Tid tid, std::uint32_t tag,
                                                      std::uint32_t offset) const {
  using namespace page_pod;
  const auto pod_at = [&](std::uint64_t place) {
    const std::uint64_t start = ((tag >> kColourBits) + place) * kBytes;
    const wire::ConstBytes pod = start + kBytes <= pods_.size()
                                     ? wire::ConstBytes(pods_).subspan(start, kBytes)
                                     : wire::ConstBytes();
    return !pod.empty() && kValid.get(pod) && kTid.get(pod) == raw(tid) && kTag.get(pod) == tag
               ? pod
               : wire::ConstBytes();
  };
  const wire::ConstBytes first = pod_at(0);
  if (first.empty() || offset >= kLength.get(first)) {
    return std::nullopt;
  }
  const std::uint64_t page_bytes = std::uint64_t{4096} << 2 * kPageSize.get(first);
  const std::uint64_t at = std::uint64_t{kPageOffset.get(first)} + offset;
  const wire::ConstBytes pod = pod_at(at / page_bytes / kPages);
  if (pod.empty()) {
    return std::nullopt;
  }
  return Run{static_cast<AddressSpace>(kSpace.get(pod)),
             kPage[at / page_bytes % kPages].get(pod) + at % page_bytes,
             std::min<std::size_t>(page_bytes - at % page_bytes, kLength.get(first) - offset)};
}

// Pages that adjoin are one transfer, as each costs microseconds.
bool DataPlacement::write(Tid tid, std::uint32_t tag, std::uint32_t offset, wire::ConstBytes data) {
  while (!data.empty()) {
    std::optional<Run> run = find(tid, tag, offset);
    if (!run) {
      return false;
    }
    while (run->bytes < data.size()) {
      const auto next = find(tid, tag, offset + static_cast<std::uint32_t>(run->bytes));
      if (!next || next->space != run->space || next->address != run->address + run->bytes) {
        break;
      }
      run->bytes += next->bytes;
    }
    const wire::ConstBytes piece = data.first(std::min(run->bytes, data.size()));
    if (!dma_.write(run->space, run->address, piece)) {
      return false;
    }
    data = data.subspan(piece.size());
    offset += static_cast<std::uint32_t>(piece.size());
  }
  return true;
}

}  // namespace verbena::offload
