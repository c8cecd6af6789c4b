#pragma once

#include <array>

#include "verbena/firmware/wire/offload_ids.hpp"
#include "verbena/firmware/wire/sa.hpp"

// The messages between a host and its card's TCP side, laid out as Chelsio's T3 has them, except
// for those marked as ours. docs/offload.md has the conversations.
namespace verbena::wire::cpl {

// Bits `high` down to `low` of the 32-bit word at `byte`.
template <class Value = std::uint32_t>
constexpr Field<Value> bits(unsigned byte, unsigned high, unsigned low) {
  return {byte * 8 + 31 - high, high - low + 1};
}
constexpr Field<bool> bit(unsigned byte, unsigned place) {
  return bits<bool>(byte, place, place);
}
template <class Value = std::uint32_t>
constexpr Field<Value> bytes(unsigned first, unsigned count) {
  return {first * 8, count * 8};
}

struct TupleField {
  unsigned byte;

  constexpr FourTuple get(ConstBytes message) const {
    return {bytes<Ipv4Address>(byte + 4, 4).get(message),
            bytes<Ipv4Address>(byte + 8, 4).get(message), bytes<TcpPort>(byte, 2).get(message),
            bytes<TcpPort>(byte + 2, 2).get(message)};
  }
  constexpr void set(Bytes message, const FourTuple& tuple) const {
    bytes<TcpPort>(byte, 2).set(message, tuple.local_port);
    bytes<TcpPort>(byte + 2, 2).set(message, tuple.peer_port);
    bytes<Ipv4Address>(byte + 4, 4).set(message, tuple.local_address);
    bytes<Ipv4Address>(byte + 8, 4).set(message, tuple.peer_address);
  }
};

// The host numbers its own listeners (stid) and attempts to connect (atid), each below this.
inline constexpr std::uint32_t kHostIds = 1 << 17;
inline constexpr std::uint32_t kTids = 1 << 16;
inline constexpr std::uint32_t kNextHops = 1 << 11;

enum class Opcode : std::uint8_t {
  // To the card.
  kPassOpenReq = 0x01,
  kPassAcceptRpl = 0x02,
  kActOpenReq = 0x03,
  kSetTcbField = 0x05,
  kGetTcb = 0x06,
  kCloseConReq = 0x08,
  kCloseListsrvReq = 0x09,
  kAbortReq = 0x0A,
  kAbortRpl = 0x0B,
  kRxDataAck = 0x0D,
  kL2tWriteReq = 0x12,
  kTidRelease = 0x1A,
  kUplinkSetup = 0x1F,
  kTxPkt = 0xB2,
  // To the host.
  kCloseListsrvRpl = 0x20,
  kGetTcbRpl = 0x22,
  kPeerClose = 0x26,
  kRxDdpComplete = 0x29,
  kSetTcbRpl = 0x2D,
  kAbortReqRss = 0x30,
  kAbortRplRss = 0x31,
  kCloseConRpl = 0x32,
  kRxData = 0x39,
  kRxPkt = 0x3B,
  kActOpenRpl = 0x40,
  kPassOpenRpl = 0x41,
  kRxDataDdp = 0x42,
  kActEstablish = 0x50,
  kPassEstablish = 0x51,
  kPassAcceptReq = 0x70,
  kTxDmaAck = 0xA0,
  kRdmaTerminate = 0xA8,
};

// Every work request starts so.
namespace wr {
enum class Op : std::uint8_t {
  kForward = 0x01,  // of a CPL message, as are the next three
  kCloseCon = 0x09,
  kHostAbortReq = 0x0B,
  kHostAbortRpl = 0x0F,
  kBypass = 0x05,
  kTxData = 0x0D,
  kRdmaInit = 0x10,
};
inline constexpr unsigned kBytes = 8;
inline constexpr auto kOp = bytes<Op>(0, 1);
inline constexpr auto kTid = bits(4, 27, 8);
// Of the CPL message that follows: a TID, an atid or an stid.
inline constexpr unsigned kBytesWithCpl = 12;
inline constexpr auto kOpcode = bytes<Opcode>(8, 1);
inline constexpr auto kId = bytes(9, 3);

constexpr bool carries_cpl(Op op) {
  return op == Op::kForward || op == Op::kCloseCon || op == Op::kHostAbortReq ||
         op == Op::kHostAbortRpl;
}
}  // namespace wr

// Every message to the host starts so.
inline constexpr auto kOpcode = bytes<Opcode>(0, 1);
inline constexpr auto kId = bytes(1, 3);

// A work request of `size` bytes that carries this CPL message.
template <unsigned size>
constexpr std::array<std::uint8_t, size> request(Opcode opcode, std::uint32_t id) {
  std::array<std::uint8_t, size> message{};
  wr::kOp.set(message, opcode == Opcode::kCloseConReq ? wr::Op::kCloseCon
                       : opcode == Opcode::kAbortReq  ? wr::Op::kHostAbortReq
                       : opcode == Opcode::kAbortRpl  ? wr::Op::kHostAbortRpl
                                                      : wr::Op::kForward);
  wr::kOpcode.set(message, opcode);
  wr::kId.set(message, id);
  return message;
}

// opt0h and opt0l, at the same place in the three messages that open a connection.
namespace opt0 {
inline constexpr auto kMtuIndex = bits(24, 31, 28);  // in tcp::kMtuTable; the uplink's caps it
inline constexpr auto kOverrideRetransmits = bit(24, 27);
inline constexpr auto kMostRetransmits = bits(24, 26, 23);
inline constexpr auto kKeepalive = bit(24, 22);
inline constexpr auto kWindowScale = bits(24, 21, 18);
inline constexpr auto kNagle = bit(24, 17);
inline constexpr auto kTcamBypass = bit(24, 16);
inline constexpr auto kL2t = bits<L2tIndex>(24, 14, 4);
inline constexpr auto kDelayedAck = bit(24, 0);
inline constexpr auto kTos = bits(28, 31, 26);
inline constexpr auto kReceiveKibibytes = bits(28, 25, 12);
inline constexpr auto kUlpMode = bits(28, 11, 8);  // 0, or 5: data then waits for DDP buffers
}  // namespace opt0

struct Opt2 {
  enum class Pacing : std::uint8_t { kNone, kAuto, kFixed };
  enum class Congestion : std::uint8_t { kReno, kTahoe, kNewReno, kHighSpeed };
  enum class Coalescing : std::uint8_t { kNone, kUntilFull, kUntilPush };

  unsigned byte;

  constexpr auto flow_control_valid() const { return bit(byte, 17); }
  constexpr auto flow_control_disable() const { return bit(byte, 16); }
  // Without it: NewReno, and no pacing.
  constexpr auto flavours_valid() const { return bit(byte, 15); }
  constexpr auto pacing() const { return bits<Pacing>(byte, 14, 13); }
  constexpr auto congestion() const { return bits<Congestion>(byte, 12, 11); }
  // Without it: kUntilPush.
  constexpr auto coalescing_valid() const { return bit(byte, 10); }
  constexpr auto coalescing() const { return bits<Coalescing>(byte, 9, 8); }
};

// ---- Host to card ----

namespace pass_open_req {
// Under kAuto every connection takes the listener's options, and so its next hop.
enum class Policy : std::uint8_t { kAuto = 0, kAsk = 1, kDeny = 3 };
inline constexpr unsigned kBytes = 40;
inline constexpr TupleField kTuple{12};
inline constexpr auto kPolicy = bits<Policy>(36, 20, 19);
}  // namespace pass_open_req

namespace pass_accept_rpl {
inline constexpr unsigned kBytes = 32;
inline constexpr Opt2 kOpt2{12};
inline constexpr auto kPeerAddress = bytes<Ipv4Address>(20, 4);
inline constexpr auto kReject = bit(28, 0);
}  // namespace pass_accept_rpl

namespace act_open_req {
inline constexpr unsigned kBytes = 40;
inline constexpr TupleField kTuple{12};
inline constexpr Opt2 kOpt2{36};
}  // namespace act_open_req

namespace set_tcb_field {
inline constexpr unsigned kBytes = 32;
inline constexpr auto kNoReply = bit(12, 31);
inline constexpr auto kWord = bytes(14, 2);
inline constexpr auto kMask = bytes<std::uint64_t>(16, 8);
inline constexpr auto kValue = bytes<std::uint64_t>(24, 8);
}  // namespace set_tcb_field

// Of GET_TCB, CLOSE_CON_REQ, CLOSE_LISTSRV_REQ and TID_RELEASE.
inline constexpr unsigned kShortRequestBytes = 16;

// And ABORT_RPL, which the card needs no more than to receive.
namespace abort_req {
inline constexpr unsigned kBytes = 24;
inline constexpr auto kNoReset = bit(16, 16);
}  // namespace abort_req

namespace rx_data_ack {
inline constexpr unsigned kBytes = 16;
inline constexpr auto kChangeDelayedAck = bit(12, 31);
inline constexpr auto kDelayedAckMode = bits(12, 30, 29);  // 0 is off
inline constexpr auto kForceAck = bit(12, 28);
inline constexpr auto kCredits = bits(12, 26, 0);
}  // namespace rx_data_ack

namespace l2t_write_req {
inline constexpr unsigned kBytes = 24;
inline constexpr auto kIndex = bits<L2tIndex>(12, 10, 0);
inline constexpr auto kAddress = bytes<LinkAddress>(18, 6);
}  // namespace l2t_write_req

// Ours. It comes first, and again after a reset. Ethernet needs only the address.
namespace uplink_setup {
inline constexpr unsigned kBytes = 44;
inline constexpr auto kAddress = bytes<Ipv4Address>(12, 4);
inline constexpr auto kPort = bytes<PortNumber>(16, 1);
// Of the IPoIB broadcast group.
inline constexpr auto kMtu = bytes<Mtu>(17, 1);
inline constexpr auto kSl = bytes<Sl>(18, 1);
inline constexpr auto kMlid = bytes<Lid>(20, 2);
inline constexpr auto kPKey = bytes<PKey>(22, 2);
inline constexpr auto kQKey = bytes(24, 4);
inline constexpr GidField kGroup{28 * 8};
}  // namespace uplink_setup

// Ours: a packet of the host's own, such as ARP's, which follows these bytes.
namespace tx_pkt {
inline constexpr unsigned kBytes = 20;
inline constexpr auto kTo = bytes<LinkAddress>(12, 6);  // may be kBroadcastLinkAddress
inline constexpr auto kType = bytes<EtherType>(18, 2);
}  // namespace tx_pkt

// A work request for wr::kTid. Its payload follows these bytes.
namespace tx_data {
inline constexpr unsigned kBytes = 24;
inline constexpr auto kLength = bytes(8, 4);
inline constexpr auto kClose = bit(12, 17);
inline constexpr auto kMore = bit(12, 15);
}  // namespace tx_data

// A work request for wr::kTid. It has no reply; if it fails, so does the connection.
namespace rdma_init {
inline constexpr unsigned kBytes = 72;
inline constexpr auto kQp = bytes<Qpn>(16, 4);
inline constexpr auto kDomain = bytes(20, 4);
inline constexpr auto kSendCq = bytes(24, 4);
inline constexpr auto kReceiveCq = bytes(28, 4);
inline constexpr auto kReceiveMarkers = bit(40, 24);
inline constexpr auto kSendMarkers = bit(40, 25);
inline constexpr auto kCrc = bit(40, 26);
inline constexpr auto kIetf = bit(40, 27);  // version 1 of DDP and RDMAP, not 0
inline constexpr auto kPeerMayRead = bit(40, 16);
inline constexpr auto kPeerMayWrite = bit(40, 17);
inline constexpr auto kOrd = bytes(48, 4);
inline constexpr auto kIrd = bytes(52, 4);
inline constexpr auto kIrs = bytes(68, 4);  // the sequence number of the peer's first FPDU
}  // namespace rdma_init

// In a BYPASS work request. Whole page pods follow these bytes.
namespace ulp_mem_write {
inline constexpr unsigned kBytes = 16;
inline constexpr unsigned kUnit = 32;
inline constexpr unsigned kWrite = 3;
inline constexpr auto kCommand = bits(8, 31, 28);
inline constexpr auto kAddress = bits(8, 26, 0);  // in units: pod n is at 2n
}  // namespace ulp_mem_write

// Pod i of a buffer holds its pages 4i to 4i + 4. All have the same first 24 bytes.
namespace page_pod {
inline constexpr unsigned kBytes = 64;
inline constexpr unsigned kCount = 1 << 16;
inline constexpr unsigned kPages = 4;
inline constexpr unsigned kColourBits = 6;
inline constexpr auto kValid = bit(0, 24);
inline constexpr auto kTid = bits(0, 23, 0);
inline constexpr auto kPageSize = bits(4, 31, 30);  // 4 KiB times 4^n
inline constexpr auto kTag = bits(4, 29, 0);        // the first pod's number, above a colour
inline constexpr auto kLength = bytes(8, 4);
inline constexpr auto kPageOffset = bytes(12, 4);  // of the buffer in its first page
inline constexpr auto kSpace = bytes(16, 4);       // ours: the pages' AddressSpace
inline constexpr auto kPage = bytes<std::uint64_t>(24, 8);
}  // namespace page_pod

// ---- Card to host ----

// CLOSE_LISTSRV_RPL, for an stid, and SET_TCB_RPL.
namespace short_rpl {
inline constexpr unsigned kBytes = 8;
inline constexpr auto kStatus = bytes<OffloadStatus>(7, 1);
}  // namespace short_rpl

namespace get_tcb_rpl {
inline constexpr unsigned kBytes = 8 + 128;
inline constexpr auto kStatus = bytes<OffloadStatus>(5, 1);
inline constexpr auto kLength = bytes(6, 2);
// The TCB is one big-endian number.
constexpr Field<> word(unsigned number) {
  return bytes(8 + 4 * (31 - number), 4);
}
}  // namespace get_tcb_rpl

// It follows all data, so it waits for that which waits for a DDP buffer.
namespace peer_close {
inline constexpr unsigned kBytes = 8;
inline constexpr auto kRcvNxt = bytes(4, 4);
}  // namespace peer_close

// ABORT_REQ_RSS: the connection has failed. ABORT_RPL_RSS: the host's abort is done.
namespace abort_rss {
inline constexpr unsigned kBytes = 16;
inline constexpr auto kStatus = bytes<OffloadStatus>(9, 1);
}  // namespace abort_rss

// The peer has acknowledged our FIN.
namespace close_con_rpl {
inline constexpr unsigned kBytes = 16;
inline constexpr auto kSndNxt = bytes(8, 4);
inline constexpr auto kRcvNxt = bytes(12, 4);
}  // namespace close_con_rpl

// The payload follows these bytes.
namespace rx_data {
inline constexpr unsigned kBytes = 16;
inline constexpr auto kLength = bytes(6, 2);
inline constexpr auto kSequence = bytes(8, 4);
inline constexpr auto kPush = bit(12, 10);
inline constexpr std::uint32_t kMostPayload = 60 * 1024;
}  // namespace rx_data

struct DdpReport {
  unsigned byte;

  constexpr auto buffer() const { return bits(byte, 28, 28); }
  // The buffer is no longer valid, and the other is active.
  constexpr auto complete() const { return bit(byte, 26); }
  constexpr auto push() const { return bit(byte, 25); }
  // Where these bytes begin.
  constexpr auto offset() const { return bits(byte, 21, 0); }
};

// Bytes are in a buffer. They need RX_DATA_ACK like any others.
namespace rx_data_ddp {
inline constexpr unsigned kBytes = 24;
inline constexpr auto kLength = bytes(6, 2);
inline constexpr auto kSequence = bytes(8, 4);
inline constexpr DdpReport kReport{12};
}  // namespace rx_data_ddp

// A buffer is complete without further bytes, as it has no room.
namespace rx_ddp_complete {
inline constexpr unsigned kBytes = 8;
inline constexpr DdpReport kReport{4};
}  // namespace rx_ddp_complete

// ACT_OPEN_RPL, for an atid, tells of a failure and leaves no TID to release. PASS_OPEN_RPL, for
// an stid, always comes.
namespace open_rpl {
inline constexpr unsigned kBytes = 24;
inline constexpr TupleField kTuple{4};
inline constexpr auto kAtid = bytes(16, 4);
inline constexpr auto kStatus = bytes<OffloadStatus>(23, 1);
}  // namespace open_rpl

// ACT_ESTABLISH and PASS_ESTABLISH.
namespace establish {
inline constexpr unsigned kBytes = 32;
inline constexpr TupleField kTuple{4};
inline constexpr auto kTos = bytes(16, 1);
inline constexpr auto kHostId = bytes(17, 3);
inline constexpr auto kL2t = bytes<L2tIndex>(20, 2);
inline constexpr auto kMtuIndex = bits(20, 15, 12);
inline constexpr auto kSendScale = bits(20, 11, 8);
inline constexpr auto kTimestamps = bit(20, 7);
inline constexpr auto kSack = bit(20, 6);
inline constexpr auto kWindowScaling = bit(20, 5);
// Of the first byte each way.
inline constexpr auto kSendStart = bytes(24, 4);
inline constexpr auto kReceiveStart = bytes(28, 4);
}  // namespace establish

namespace pass_accept_req {
inline constexpr unsigned kBytes = 48;
inline constexpr TupleField kTuple{4};
inline constexpr auto kStid = bytes(17, 3);
inline constexpr auto kMss = bytes(20, 2);
inline constexpr auto kWindowScale = bytes(22, 1);
inline constexpr auto kTimestamps = bit(20, 2);
inline constexpr auto kSack = bit(20, 1);
inline constexpr auto kFrom = bytes<LinkAddress>(32, 6);
inline constexpr auto kReceiveIsn = bytes(40, 4);
}  // namespace pass_accept_req

// The peer has acknowledged this many more bytes of TX_DATA. It does not come in iWARP mode.
namespace tx_dma_ack {
inline constexpr unsigned kBytes = 16;
inline constexpr auto kCredits = bytes(4, 2);
inline constexpr auto kSndNxt = bytes(8, 4);
inline constexpr auto kSndUna = bytes(12, 4);
}  // namespace tx_dma_ack

// Ours: an ARP packet, which follows these bytes.
namespace rx_pkt {
inline constexpr unsigned kBytes = 12;
inline constexpr auto kFrom = bytes<LinkAddress>(4, 6);
inline constexpr auto kType = bytes<EtherType>(10, 2);
}  // namespace rx_pkt

// Ours: RDMAP has ended the stream. The host then closes or aborts the connection.
namespace rdma_terminate {
inline constexpr unsigned kBytes = 12;
inline constexpr auto kSent = bit(4, 0);       // by this end
inline constexpr auto kControl = bytes(8, 4);  // the Terminate header's first word (RFC 5040, 4.8)
// In its place: there was no Terminate, but the QP is closing, in error or destroyed.
inline constexpr std::uint32_t kQpLeft = UINT32_MAX;
}  // namespace rdma_terminate

}  // namespace verbena::wire::cpl
