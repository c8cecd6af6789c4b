#include "verbena/rtl_models/sim/parse.hpp"

#include <algorithm>
#include <utility>

#include "verbena/rtl_models/sim/serialize.hpp"

namespace verbena::sim {
namespace {

using namespace wire;

ConstBytes next_header(ConstBytes& rest, std::size_t bytes) {
  return std::exchange(rest, rest.subspan(bytes)).first(bytes);
}

void get_extended_headers(ConstBytes& rest, Packet& packet) {
  if (packet.is_datagram()) {
    const ConstBytes header = next_header(rest, deth::kBytes);
    packet.qkey = deth::kQKey.get(header);
    packet.source_qp = deth::kSourceQp.get(header);
  }
  if (has_reth(packet.opcode)) {
    const ConstBytes header = next_header(rest, reth::kBytes);
    packet.address = reth::kAddress.get(header);
    packet.rkey = reth::kKey.get(header);
    packet.dma_length = reth::kLength.get(header);
  }
  if (is_atomic(packet.opcode)) {
    const ConstBytes header = next_header(rest, atomic_eth::kBytes);
    packet.address = atomic_eth::kAddress.get(header);
    packet.rkey = atomic_eth::kKey.get(header);
    packet.atomic_data = atomic_eth::kSwapOrAdd.get(header);
    packet.compare = atomic_eth::kCompare.get(header);
  }
  if (has_aeth(packet.opcode)) {
    const ConstBytes header = next_header(rest, aeth::kBytes);
    packet.syndrome = aeth::kSyndrome.get(header);
    packet.immediate_or_msn = aeth::kMsn.get(header);
  }
  if (operation_of(packet.opcode) == Operation::kAtomicAcknowledge) {
    packet.atomic_data = atomic_ack_eth::kOriginal.get(next_header(rest, atomic_ack_eth::kBytes));
  }
  if (has_immediate(packet.opcode) || has_ieth(packet.opcode)) {
    packet.immediate_or_msn = immdt::kValue.get(next_header(rest, immdt::kBytes));
  }
}

}  // namespace

bool parse(ConstBytes frame, Packet& packet) {
  if (frame.size() < packet_bytes(0, false, false) ||
      frame.size() != lrh::kPacketWords.get(frame) * 4 + kVcrcBytes ||
      lrh::kNextHeader.get(frame) < NextHeader::kBth || !crcs_hold(frame)) {
    return false;
  }
  ConstBytes rest = frame.first(frame.size() - kIcrcBytes - kVcrcBytes);
  ConstBytes header = next_header(rest, lrh::kBytes);
  packet.vl = lrh::kVl.get(header);
  packet.sl = lrh::kSl.get(header);
  packet.global = lrh::kNextHeader.get(header) == NextHeader::kGrh;
  packet.dlid = lrh::kDlid.get(header);
  packet.slid = lrh::kSlid.get(header);
  if (packet.global) {
    header = next_header(rest, grh::kBytes);
    packet.sgid = {grh::kSourcePrefix.get(header), grh::kSourceGuid.get(header)};
    packet.dgid = {grh::kDestinationPrefix.get(header), grh::kDestinationGuid.get(header)};
  }

  header = next_header(rest, bth::kBytes);
  packet.opcode = bth::kOpcode.get(header);
  packet.pkey = bth::kPKey.get(header);
  packet.marks = static_cast<std::uint8_t>(bth::kCongestion.get(header));
  packet.destination_qp = bth::kDestinationQp.get(header);
  packet.solicited = bth::kSolicited.get(header);
  packet.ack_request = bth::kAckRequest.get(header);
  packet.may_reorder = bth::kMayReorder.get(header);
  packet.psn = bth::kPsn.get(header);
  const std::uint32_t padding = bth::kPadBytes.get(header);
  if (rest.size() < extended_header_bytes(packet.opcode) + padding) {
    return false;
  }
  get_extended_headers(rest, packet);

  const ConstBytes payload = rest.first(rest.size() - padding);
  packet.payload = std::make_shared_for_overwrite<std::uint8_t[]>(payload.size());
  std::ranges::copy(payload, packet.payload.get());
  packet.set_payload_size(static_cast<std::uint32_t>(payload.size()));
  return true;
}

std::optional<FlowControl> parse_flow_control(ConstBytes frame) {
  if (frame.size() != flow_control::kBytes || !crcs_hold(frame)) {
    return std::nullopt;
  }
  return FlowControl{flow_control::kVl.get(frame), flow_control::kFctbs.get(frame),
                     flow_control::kFccl.get(frame)};
}

}  // namespace verbena::sim
