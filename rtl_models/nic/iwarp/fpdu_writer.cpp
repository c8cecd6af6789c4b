#include "verbena/rtl_models/nic/iwarp/fpdu_writer.hpp"

namespace verbena::chip {
namespace {

// Below this a read request or a Terminate would not fit one segment. TCP then splits FPDUs.
constexpr std::uint32_t kSmallestMulpdu = 128;

constexpr std::uint32_t header_bytes_of(wire::rdmap::Operation operation) {
  return is_tagged(operation) ? wire::ddp::kTaggedBytes : wire::ddp::kUntaggedBytes;
}

}  // namespace

FpduWriter::FpduWriter(IwarpResources& resources, Tid tid, const offload::Tcb& block)
    : resources_(resources),
      tid_(tid),
      framer_(block.has(regs::tcb::kCrcEnable) ? &resources.crc : nullptr,
              block.has(regs::tcb::kMarkerEnableTx),
              block.tx_max().value - block[regs::tcb::kIssUlp]),
      version_(block[regs::tcb::kDdpRdmapVersion]),
      largest_ulpdu_(
          std::max(framer_.largest_ulpdu(resources.tcp.segment_size(block)), kSmallestMulpdu)),
      sent_(block.snd_nxt()),
      end_(block.tx_max()) {}

bool FpduWriter::wants_more() const {
  constexpr std::uint32_t kLead = 128 * 1024;
  return is_open_ && end_ - sent_ < kLead;
}

std::uint32_t FpduWriter::payload_bytes(wire::rdmap::Operation operation) const {
  return largest_ulpdu_ - header_bytes_of(operation);
}

std::uint32_t FpduWriter::burst_bytes(wire::rdmap::Operation operation) const {
  constexpr std::uint32_t kDmaBytes = 64 * 1024;
  return (kDmaBytes / payload_bytes(operation) + 1) * payload_bytes(operation);
}

void FpduWriter::write(const MessageHeader& message, std::uint32_t offset, wire::ConstBytes data,
                       bool ends) {
  namespace ddp = wire::ddp;
  std::array<std::uint8_t, ddp::kUntaggedBytes> room{};
  const wire::Bytes header = std::span(room).first(header_bytes_of(message.operation));
  ddp::kTagged.set(header, is_tagged(message.operation));
  ddp::kVersion.set(header, version_);
  wire::rdmap::kVersion.set(header, version_);
  wire::rdmap::kOpcode.set(header, message.operation);
  do {
    wire::ConstBytes payload =
        data.first(std::min<std::size_t>(data.size(), payload_bytes(message.operation)));
    // Wireshark miscounts the markers of such an FPDU, and then loses the stream.
    if (framer_.ends_at_marker(header.size() + payload.size())) {
      payload = payload.first(payload.size() - 4);
    }
    data = data.subspan(payload.size());
    ddp::kLast.set(header, ends && data.empty());
    if (is_tagged(message.operation)) {
      ddp::kStag.set(header, message.stag);
      ddp::kTaggedOffset.set(header, message.tagged_offset + offset);
    } else {
      ddp::kQueue.set(header, queue_of(message.operation));
      ddp::kMsn.set(header, message.msn);
      ddp::kMessageOffset.set(header, offset);
    }
    offset += static_cast<std::uint32_t>(payload.size());
    framer_.frame(header, payload, resources_.fpdu);
    is_open_ = is_open_ && resources_.tcp.send(tid_, resources_.fpdu, offload::Boundary::kRecord);
    end_ = end_ + static_cast<std::uint32_t>(resources_.fpdu.size());
  } while (!data.empty());
}

}  // namespace verbena::chip
