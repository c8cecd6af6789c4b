#include "verbena/rtl_models/link/serialize.hpp"

#include <algorithm>

#include "verbena/rtl_models/link/crc.hpp"

namespace verbena::link {
namespace {

using namespace wire;

// A transient, link-local group; the rest of a group's GID is its LID.
constexpr std::uint64_t kGroupPrefix = 0xFF12'0000'0000'0000;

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

void put_grh(Bytes header, const sim::Packet& packet) {
  grh::kVersion.set(header, grh::kIpVersion);
  grh::kPayloadBytes.set(header, packet.bytes - lrh::kBytes - grh::kBytes - kVcrcBytes);
  grh::kNextHeader.set(header, grh::kBthFollows);
  grh::kSourcePrefix.set(header, kDefaultSubnetPrefix);
  grh::kSourceGuid.set(header, packet.source_guid);
  grh::kDestinationPrefix.set(header, kGroupPrefix);
  grh::kDestinationGuid.set(header, Guid{raw(packet.dlid)});
}

}  // namespace

std::vector<std::uint8_t> serialize(const sim::Packet& packet) {
  std::vector<std::uint8_t> frame(packet.bytes);
  Bytes rest(frame);
  const auto take = [&rest](std::size_t bytes) {
    const Bytes part = rest.first(bytes);
    rest = rest.subspan(bytes);
    return part;
  };

  Bytes header = take(lrh::kBytes);
  lrh::kVl.set(header, packet.vl);
  lrh::kSl.set(header, packet.sl);
  lrh::kNextHeader.set(header, packet.global ? NextHeader::kGrh : NextHeader::kBth);
  lrh::kDlid.set(header, packet.dlid);
  lrh::kPacketWords.set(header, packet.words());
  lrh::kSlid.set(header, packet.slid);
  if (packet.global) {
    put_grh(take(grh::kBytes), packet);
  }

  header = take(bth::kBytes);
  bth::kOpcode.set(header, packet.opcode);
  bth::kPadBytes.set(header, -std::uint32_t{packet.payload_bytes} % 4);
  bth::kPKey.set(header, packet.pkey);
  bth::kDestinationQp.set(header, packet.destination_qp);
  bth::kPsn.set(header, packet.psn);
  if (packet.is_datagram()) {
    header = take(deth::kBytes);
    deth::kQKey.set(header, packet.qkey);
    deth::kSourceQp.set(header, packet.source_qp);
  }
  if (packet.payload) {
    std::copy_n(packet.payload.get(), packet.payload_bytes, rest.begin());
  }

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

}  // namespace verbena::link
