#include "verbena/rtl_models/sim/serialize.hpp"

#include <algorithm>

#include "verbena/rtl_models/sim/crc.hpp"

namespace verbena::sim {
namespace {

using namespace wire;

void put_little_endian(Bytes bytes, std::uint32_t value) {
  for (std::uint8_t& byte : bytes) {
    byte = static_cast<std::uint8_t>(value);
    value >>= 8;
  }
}

std::uint32_t get_little_endian(ConstBytes bytes) {
  std::uint32_t value = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) {
    value = value << 8 | bytes[i];
  }
  return value;
}

void put_vcrc(Bytes frame) {
  put_little_endian(frame.last(kVcrcBytes), vcrc(frame.first(frame.size() - kVcrcBytes)));
}

Bytes take(Bytes& rest, std::size_t bytes) {
  const Bytes part = rest.first(bytes);
  rest = rest.subspan(bytes);
  return part;
}

void put_extended_headers(Bytes& rest, const Packet& packet) {
  if (packet.is_datagram()) {
    const Bytes header = take(rest, deth::kBytes);
    deth::kQKey.set(header, packet.qkey);
    deth::kSourceQp.set(header, packet.source_qp);
  }
  if (has_reth(packet.opcode)) {
    const Bytes header = take(rest, reth::kBytes);
    reth::kAddress.set(header, packet.address);
    reth::kKey.set(header, packet.rkey);
    reth::kLength.set(header, packet.dma_length);
  }
  if (is_atomic(packet.opcode)) {
    const Bytes header = take(rest, atomic_eth::kBytes);
    atomic_eth::kAddress.set(header, packet.address);
    atomic_eth::kKey.set(header, packet.rkey);
    atomic_eth::kSwapOrAdd.set(header, packet.atomic_data);
    atomic_eth::kCompare.set(header, packet.compare);
  }
  if (has_aeth(packet.opcode)) {
    const Bytes header = take(rest, aeth::kBytes);
    aeth::kSyndrome.set(header, packet.syndrome);
    aeth::kMsn.set(header, packet.immediate_or_msn);
  }
  if (operation_of(packet.opcode) == Operation::kAtomicAcknowledge) {
    atomic_ack_eth::kOriginal.set(take(rest, atomic_ack_eth::kBytes), packet.atomic_data);
  }
  if (has_immediate(packet.opcode) || has_ieth(packet.opcode)) {
    immdt::kValue.set(take(rest, immdt::kBytes), packet.immediate_or_msn);
  }
}

}  // namespace

void put_grh(Bytes header, const Packet& packet) {
  grh::kVersion.set(header, grh::kIpVersion);
  grh::kPayloadBytes.set(header, packet.bytes - lrh::kBytes - grh::kBytes - kVcrcBytes);
  grh::kNextHeader.set(header, grh::kBthFollows);
  grh::kSourcePrefix.set(header, packet.sgid.prefix);
  grh::kSourceGuid.set(header, packet.sgid.guid);
  grh::kDestinationPrefix.set(header, packet.dgid.prefix);
  grh::kDestinationGuid.set(header, packet.dgid.guid);
}

std::vector<std::uint8_t> serialize(const Packet& packet) {
  std::vector<std::uint8_t> frame(packet.bytes);
  Bytes rest(frame);

  Bytes header = take(rest, lrh::kBytes);
  lrh::kVl.set(header, packet.vl);
  lrh::kSl.set(header, packet.sl);
  lrh::kNextHeader.set(header, packet.global ? NextHeader::kGrh : NextHeader::kBth);
  lrh::kDlid.set(header, packet.dlid);
  lrh::kPacketWords.set(header, packet.words());
  lrh::kSlid.set(header, packet.slid);
  if (packet.global) {
    put_grh(take(rest, grh::kBytes), packet);
  }

  header = take(rest, bth::kBytes);
  bth::kOpcode.set(header, packet.opcode);
  bth::kPadBytes.set(header, -std::uint32_t{packet.payload_bytes} % 4);
  bth::kPKey.set(header, packet.pkey);
  bth::kCongestion.set(header, packet.marks);
  bth::kDestinationQp.set(header, packet.destination_qp);
  bth::kSolicited.set(header, packet.solicited);
  bth::kAckRequest.set(header, packet.ack_request);
  bth::kMayReorder.set(header, packet.may_reorder);
  bth::kPsn.set(header, packet.psn);
  put_extended_headers(rest, packet);
  std::ranges::copy(packet.data(), rest.begin());

  const std::size_t covered = frame.size() - kIcrcBytes - kVcrcBytes;
  put_little_endian(Bytes(frame).subspan(covered, kIcrcBytes), icrc(Bytes(frame).first(covered)));
  put_vcrc(frame);
  return frame;
}

std::vector<std::uint8_t> serialize(const FlowControl& update) {
  std::vector<std::uint8_t> frame(flow_control::kBytes);
  flow_control::kFctbs.set(frame, update.fctbs);
  flow_control::kVl.set(frame, update.vl);
  flow_control::kFccl.set(frame, update.fccl);
  put_vcrc(frame);
  return frame;
}

bool crcs_hold(ConstBytes frame) {
  const ConstBytes body = frame.first(frame.size() - kVcrcBytes);
  if (get_little_endian(frame.last(kVcrcBytes)) != vcrc(body)) {
    return false;
  }
  if (frame.size() == flow_control::kBytes) {
    return true;
  }
  const bool global = lrh::kNextHeader.get(frame) == NextHeader::kGrh;
  return frame.size() >= packet_bytes(0, false, global) &&
         get_little_endian(body.last(kIcrcBytes)) == icrc(body.first(body.size() - kIcrcBytes));
}

}  // namespace verbena::sim
