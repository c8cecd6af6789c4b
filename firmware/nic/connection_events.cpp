#include "verbena/firmware/nic/connection_events.hpp"

namespace verbena::firmware {
namespace {

namespace cpl = wire::cpl;
namespace tcb = regs::tcb;

class ConnectionEvent {
 public:
  ConnectionEvent(hal::Hal& hal, std::uint32_t tid) : hal_(hal), engine_(hal), tid_(tid) {
    hal.write(regs::offload::Tid{static_cast<std::uint16_t>(tid)});
    tcb_ = engine_.read_tcb();
  }

  void syn() {
    using namespace cpl::pass_accept_req;
    if (!has(tcb::kAskMode)) {
      engine_.command(TcpEngine::Operation::kAccept);
      return engine_.finish();
    }
    const auto offer = hal_.read<regs::offload::SynOptions>();
    auto message = response<kBytes>(cpl::Opcode::kPassAcceptReq, tid_);
    kTuple.set(message, tuple());
    kStid.set(message, host_id());
    kMss.set(message, offer.mss);
    kWindowScale.set(message, offer.window_scale);
    kTimestamps.set(message, offer.timestamps);
    kSack.set(message, offer.sack);
    kFrom.set(message, LinkAddress{hal_.read<regs::offload::SynSource>().value});
    kReceiveIsn.set(message, hal_.read<regs::offload::ReceiveStart>().value);
    engine_.finish(message);
  }

  void established() {
    using namespace cpl::establish;
    auto message = response<kBytes>(
        has(tcb::kActiveOpen) ? cpl::Opcode::kActEstablish : cpl::Opcode::kPassEstablish, tid_);
    kTuple.set(message, tuple());
    kTos.set(message, tcb::kTos.get(tcb_));
    kHostId.set(message, host_id());
    kL2t.set(message, static_cast<L2tIndex>(tcb::kL2TIx.get(tcb_)));
    kMtuIndex.set(message, tcb::kTMaxseg.get(tcb_));
    kSendScale.set(message, tcb::kSndScale.get(tcb_));
    kTimestamps.set(message, has(tcb::kRecvTstmp));
    kSack.set(message, has(tcb::kRecvSack));
    kWindowScaling.set(message, has(tcb::kRecvScale));
    kSendStart.set(message, hal_.read<regs::offload::SendStart>().value);
    kReceiveStart.set(message, hal_.read<regs::offload::ReceiveStart>().value);
    engine_.finish(message);
  }

  void peer_closed() {
    auto message = response<cpl::peer_close::kBytes>(cpl::Opcode::kPeerClose, tid_);
    cpl::peer_close::kRcvNxt.set(message, tcb::kRcvNxt.get(tcb_));
    engine_.finish(message);
  }

  void close_acknowledged() {
    using namespace cpl::close_con_rpl;
    auto message = response<kBytes>(cpl::Opcode::kCloseConRpl, tid_);
    kSndNxt.set(message, tcb::kTxMax.get(tcb_));
    kRcvNxt.set(message, tcb::kRcvNxt.get(tcb_));
    engine_.finish(message);
  }

  // The host releases only those TIDs that it has been told of.
  void failed(OffloadStatus status, bool was_established) {
    if (was_established || has(tcb::kAskMode)) {
      return engine_.finish(abort_notice(cpl::Opcode::kAbortReqRss, tid_, status));
    }
    engine_.command(TcpEngine::Operation::kRelease);
    if (has(tcb::kActiveOpen)) {
      engine_.finish(open_reply(cpl::Opcode::kActOpenRpl, host_id(), tuple(), status));
    } else {
      engine_.finish();
    }
  }

 private:
  bool has(tcb::Field flag) const { return flag.get(tcb_) != 0; }
  std::uint32_t host_id() const { return tcb::kTxHdrPtrRaw.get(tcb_); }
  FourTuple tuple() const { return tcb::tuple_of(tcb_); }

  hal::Hal& hal_;
  TcpEngine engine_;
  std::uint32_t tid_;
  tcb::Words tcb_{};
};

}  // namespace

void report_connection_event(hal::Hal& hal, regs::offload::Inbox inbox) {
  using regs::offload::Kind;
  ConnectionEvent event(hal, inbox.number);
  switch (Kind{inbox.kind}) {
    case Kind::kSyn:
      return event.syn();
    case Kind::kEstablished:
      return event.established();
    case Kind::kPeerClosed:
      return event.peer_closed();
    case Kind::kCloseAcknowledged:
      return event.close_acknowledged();
    default:
      return event.failed(OffloadStatus{inbox.status}, inbox.was_established);
  }
}

}  // namespace verbena::firmware
