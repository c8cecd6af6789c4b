#include "verbena/firmware/nic/offload_request.hpp"

#include "verbena/firmware/wire/ip.hpp"

namespace verbena::firmware {

namespace cpl = wire::cpl;
namespace tcb = regs::tcb;

OffloadRequest::OffloadRequest(hal::Hal& hal, std::uint32_t length)
    : hal_(hal), engine_(hal), length_(length) {
  hal.read_bytes(regs::offload::Request::kPlace.address(), bytes_);
}

void OffloadRequest::serve() {
  const cpl::wr::Op op = cpl::wr::kOp.get(bytes_);
  const bool has_cpl = cpl::wr::carries_cpl(op);
  if (length_ < (has_cpl ? cpl::wr::kBytesWithCpl : cpl::wr::kBytes) ||
      op == cpl::wr::Op::kBypass) {
    id_ = cpl::kTids;
    return refuse();
  }
  id_ = has_cpl ? cpl::wr::kId.get(bytes_) : cpl::wr::kTid.get(bytes_);
  if (!(has_cpl ? serve_cpl() : op == cpl::wr::Op::kRdmaInit && enter_rdma_mode())) {
    refuse();
  }
}

void OffloadRequest::refuse() {
  hal_.log("refused a work request that began", cpl::bytes(0, 4).get(bytes_));
  if (!select_connection() || tcb::kTState.get(engine_.read_tcb()) == raw(tcb::State::kClosed)) {
    return engine_.finish({}, true);
  }
  engine_.command(Operation::kAbort);
  engine_.finish(abort_notice(cpl::Opcode::kAbortReqRss, id_, OffloadStatus::kGeneralError), true);
}

bool OffloadRequest::select_connection() {
  return engine_.select(id_) && tcb::kDp.get(engine_.read_tcb()) != 0;
}

bool OffloadRequest::serve_cpl() {
  using enum cpl::Opcode;
  const cpl::Opcode opcode = cpl::wr::kOpcode.get(bytes_);
  bool served = false;
  switch (opcode) {
    case kPassOpenReq:
    case kActOpenReq:
      return open(opcode == kPassOpenReq);
    case kCloseListsrvReq:
      return close_listener();
    case kGetTcb:
      return get_tcb();
    case kSetTcbField:
      return set_tcb_field();
    case kL2tWriteReq:
      served = set_next_hop();
      break;
    case kUplinkSetup:
      served = set_uplink();
      break;
    case kTxPkt:
      break;
    default:
      return select_connection() && serve_for_connection(opcode);
  }
  id_ = cpl::kTids;  // these name no connection
  return served;
}

bool OffloadRequest::serve_for_connection(cpl::Opcode opcode) {
  using enum cpl::Opcode;
  if (opcode == kPassAcceptRpl) {
    return answer_syn();
  }
  if (opcode == kAbortReq && length_ >= cpl::abort_req::kBytes) {
    engine_.command(cpl::abort_req::kNoReset.get(bytes_) ? Operation::kAbortQuietly
                                                         : Operation::kAbort);
    engine_.finish(abort_notice(kAbortRplRss, id_, OffloadStatus::kNone));
    return true;
  }
  if (length_ < cpl::kShortRequestBytes ||
      (opcode != kCloseConReq && opcode != kTidRelease && opcode != kAbortRpl)) {
    return false;
  }
  if (opcode != kAbortRpl) {
    engine_.command(opcode == kCloseConReq ? Operation::kClose : Operation::kRelease);
  }
  engine_.finish();
  return true;
}

// The two requests have the same length, and their tuples the same place.
bool OffloadRequest::open(bool listens) {
  using cpl::pass_open_req::Policy;
  const FourTuple tuple = cpl::act_open_req::kTuple.get(bytes_);
  const bool is_well_formed = length_ >= cpl::act_open_req::kBytes && id_ < cpl::kHostIds &&
                              tuple.local_port != TcpPort{} &&
                              listens == (tuple.peer_port == TcpPort{});
  const OffloadStatus status = is_well_formed ? engine_.claim(tuple) : OffloadStatus::kGeneralError;
  if (status == OffloadStatus::kNone) {
    TcbChanges changes;
    changes.set(tcb::kTxHdrPtrRaw, id_);
    for (const tcb::Field offer : {tcb::kRecvScale, tcb::kRecvTstmp, tcb::kRecvSack}) {
      changes.set(offer, true);
    }
    const Policy policy = cpl::pass_open_req::kPolicy.get(bytes_);
    changes.set(tcb::kAskMode, listens && policy == Policy::kAsk);
    changes.set(tcb::kNonOffload, listens && policy == Policy::kDeny);
    apply_options(changes, listens ? nullptr : &cpl::act_open_req::kOpt2,
                  wire::tcp::mtu_index(hal_.read<regs::offload::UplinkMtu>().value));
    engine_.command(listens ? Operation::kListen : Operation::kConnect);
  }
  if (listens || status != OffloadStatus::kNone) {
    engine_.finish(open_reply(listens ? cpl::Opcode::kPassOpenRpl : cpl::Opcode::kActOpenRpl, id_,
                              tuple, status));
  } else {
    engine_.finish();
  }
  return true;
}

void OffloadRequest::apply_options(TcbChanges changes, const cpl::Opt2* opt2,
                                   unsigned most_mtu_index) {
  using namespace cpl::opt0;
  using cpl::Opt2;
  constexpr unsigned kLargestScale = 14;
  changes.set(tcb::kTMaxseg, std::min<unsigned>(kMtuIndex.get(bytes_), most_mtu_index));
  changes.set(tcb::kMaxRt, kOverrideRetransmits.get(bytes_) ? kMostRetransmits.get(bytes_)
                                                            : tcb::kRetransmitUntilTimeLimit);
  changes.set(tcb::kKeepalive, kKeepalive.get(bytes_));
  changes.set(tcb::kRcvScale, std::min<unsigned>(kWindowScale.get(bytes_), kLargestScale));
  changes.set(tcb::kNagle, kNagle.get(bytes_));
  changes.set(tcb::kTcamBypass, kTcamBypass.get(bytes_));
  changes.set(tcb::kL2TIx, kL2t.get(bytes_));
  changes.set(tcb::kDack, kDelayedAck.get(bytes_));
  changes.set(tcb::kDackMss, true);
  changes.set(tcb::kHalfClose, true);
  changes.set(tcb::kTos, kTos.get(bytes_));
  changes.set(tcb::kRcvWnd, kReceiveKibibytes.get(bytes_) * 1024);
  const bool places = kUlpMode.get(bytes_) == raw(tcb::Overlay::kDdp);
  changes.set(tcb::kUlpType, places ? tcb::Overlay::kDdp : tcb::Overlay::kPlain);

  const bool has_flavours = opt2 != nullptr && opt2->flavours_valid().get(bytes_);
  const auto congestion =
      has_flavours ? opt2->congestion().get(bytes_) : Opt2::Congestion::kNewReno;
  const auto pacing = has_flavours ? opt2->pacing().get(bytes_) : Opt2::Pacing::kNone;
  const auto coalescing = opt2 != nullptr && opt2->coalescing_valid().get(bytes_)
                              ? opt2->coalescing().get(bytes_)
                              : Opt2::Coalescing::kUntilPush;
  changes.set(tcb::kCctrlSel0, raw(congestion) & 1);
  changes.set(tcb::kCctrlSel1, raw(congestion) >> 1);
  changes.set(tcb::kTxPaceAuto, pacing == Opt2::Pacing::kAuto);
  changes.set(tcb::kTxPaceFixed, pacing == Opt2::Pacing::kFixed);
  changes.set(tcb::kRcvCoalesceEnable, coalescing != Opt2::Coalescing::kNone);
  changes.set(tcb::kRcvCoalescePush, coalescing >= Opt2::Coalescing::kUntilPush);
  changes.set(tcb::kRxFlowControlDisable, opt2 != nullptr &&
                                              opt2->flow_control_valid().get(bytes_) &&
                                              opt2->flow_control_disable().get(bytes_));
  engine_.update(changes);
}

bool OffloadRequest::close_listener() {
  const OffloadStatus status = length_ >= cpl::kShortRequestBytes
                                   ? engine_.command(Operation::kFindListener, id_)
                                   : OffloadStatus::kGeneralError;
  if (status == OffloadStatus::kNone) {
    engine_.command(Operation::kRelease);
  }
  auto reply = response<cpl::short_rpl::kBytes>(cpl::Opcode::kCloseListsrvRpl, id_);
  cpl::short_rpl::kStatus.set(reply, status);
  engine_.finish(reply);
  return true;
}

bool OffloadRequest::answer_syn() {
  const tcb::Words block = engine_.read_tcb();
  if (length_ < cpl::pass_accept_rpl::kBytes ||
      tcb::kTState.get(block) != raw(tcb::State::kListen)) {
    return false;
  }
  if (cpl::pass_accept_rpl::kReject.get(bytes_)) {
    // The reset needs a way back.
    engine_.update(tcb::kL2TIx.becomes(raw(cpl::opt0::kL2t.get(bytes_))));
    engine_.command(Operation::kAbort);
  } else {
    apply_options({}, &cpl::pass_accept_rpl::kOpt2, tcb::kTMaxseg.get(block));
    engine_.command(Operation::kAccept);
  }
  engine_.finish();
  return true;
}

bool OffloadRequest::get_tcb() {
  using namespace cpl::get_tcb_rpl;
  if (length_ < cpl::kShortRequestBytes) {
    return false;
  }
  auto reply = response<kBytes>(cpl::Opcode::kGetTcbRpl, id_);
  if (engine_.select(id_)) {
    const tcb::Words block = engine_.read_tcb();
    kLength.set(reply, sizeof(block));
    for (unsigned number = 0; number < block.size(); ++number) {
      word(number).set(reply, block[number]);
    }
  } else {
    kStatus.set(reply, OffloadStatus::kGeneralError);
  }
  engine_.finish(reply);
  return true;
}

bool OffloadRequest::set_tcb_field() {
  using namespace cpl::set_tcb_field;
  if (length_ < kBytes || kWord.get(bytes_) >= tcb::kWords) {
    return false;
  }
  auto reply = response<cpl::short_rpl::kBytes>(cpl::Opcode::kSetTcbRpl, id_);
  if (engine_.select(id_)) {
    engine_.update(tcb::Update{kWord.get(bytes_), kMask.get(bytes_), kValue.get(bytes_)});
  } else {
    cpl::short_rpl::kStatus.set(reply, OffloadStatus::kGeneralError);
  }
  engine_.finish(kNoReply.get(bytes_) ? wire::ConstBytes() : reply);
  return true;
}

bool OffloadRequest::set_next_hop() {
  using namespace cpl::l2t_write_req;
  if (length_ < kBytes) {
    return false;
  }
  const std::uint64_t address = raw(kAddress.get(bytes_));
  hal_.write(regs::offload::LinkLow{static_cast<std::uint32_t>(address)});
  hal_.write(regs::offload::LinkHigh{static_cast<std::uint32_t>(address >> 32)});
  engine_.command(Operation::kSetNextHop, raw(kIndex.get(bytes_)));
  engine_.finish();
  return true;
}

bool OffloadRequest::set_uplink() {
  using namespace cpl::uplink_setup;
  if (length_ < kBytes) {
    return false;
  }
  hal_.write(regs::offload::LocalAddress{raw(kAddress.get(bytes_))});
  hal_.write(regs::offload::UplinkPath{kPort.get(bytes_), kSl.get(bytes_), kMtu.get(bytes_)});
  hal_.write(regs::offload::UplinkGroup{kMlid.get(bytes_), kPKey.get(bytes_)});
  hal_.write(regs::offload::UplinkQkey{kQKey.get(bytes_)});
  constexpr regs::Place kGid = regs::offload::UplinkGid::kPlace;
  hal_.write_bytes(kGid.address(), wire::ConstBytes(bytes_).subspan(kBytes - kGid.size, kGid.size));
  engine_.command(Operation::kSetUplink);
  engine_.finish();
  return true;
}

bool OffloadRequest::enter_rdma_mode() {
  using namespace cpl::rdma_init;
  if (length_ < kBytes || !select_connection() || kOrd.get(bytes_) > UINT8_MAX ||
      kIrd.get(bytes_) > UINT8_MAX) {
    return false;
  }
  const tcb::Words block = engine_.read_tcb();
  if (tcb::kTState.get(block) != raw(tcb::State::kEstablished) ||
      tcb::kUlpType.get(block) == raw(tcb::Overlay::kRdma)) {
    return false;
  }
  // This clears the overlay, and so comes first.
  engine_.update(tcb::kUlpType.becomes(raw(tcb::Overlay::kRdma)));
  TcbChanges changes;
  changes.set(tcb::kDdpRdmapVersion, kIetf.get(bytes_));
  changes.set(tcb::kMarkerEnableRx, kReceiveMarkers.get(bytes_));
  changes.set(tcb::kMarkerEnableTx, kSendMarkers.get(bytes_));
  changes.set(tcb::kCrcEnable, kCrc.get(bytes_));
  changes.set(tcb::kIrsUlp, kIrs.get(bytes_));
  changes.set(tcb::kIssUlp, tcb::kTxMax.get(block));
  changes.set(tcb::kCqIdxSq, kSendCq.get(bytes_));
  changes.set(tcb::kCqIdxRq, kReceiveCq.get(bytes_));
  changes.set(tcb::kQpId, kQp.get(bytes_));
  changes.set(tcb::kPdId, kDomain.get(bytes_));
  changes.set(tcb::kRqMsn, 1);
  changes.set(tcb::kInbWritePerm, kPeerMayWrite.get(bytes_));
  changes.set(tcb::kInbReadPerm, kPeerMayRead.get(bytes_));
  engine_.update(changes);
  hal_.write(regs::offload::ReadDepths{static_cast<std::uint8_t>(kOrd.get(bytes_)),
                                       static_cast<std::uint8_t>(kIrd.get(bytes_))});
  if (engine_.command(Operation::kBind, raw(kQp.get(bytes_))) != OffloadStatus::kNone) {
    return false;
  }
  engine_.finish();
  return true;
}

}  // namespace verbena::firmware
