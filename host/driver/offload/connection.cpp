#include "verbena/host/driver/offload/connection.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "verbena/firmware/regs/tcb.hpp"
#include "verbena/host/driver/offload/adapter.hpp"

namespace verbena::driver::toe {

namespace cpl = wire::cpl;

SocketPtr OffloadedConnection::open(Adapter& adapter, const FourTuple& tuple,
                                    const SocketOptions& options, Handler& handler) {
  constexpr std::uint8_t kOtherPorts = 64;
  const auto made = std::make_shared<OffloadedConnection>(adapter, tuple, options);
  made->self_ = made;
  made->handler_ = &handler;
  if (tuple.local_port == TcpPort{}) {
    made->tuple_.local_port = adapter.take_port();
    made->other_ports_ = kOtherPorts;
  }
  adapter.bring_up([made](OffloadStatus status) {
    if (status == OffloadStatus::kNone) {
      made->resolve(made);
    } else {
      made->finish(status);
    }
  });
  return SocketPtr(made.get());
}

SocketPtr OffloadedConnection::offer(Adapter& adapter, const FourTuple& tuple,
                                     const SocketOptions& options, Tid tid,
                                     std::optional<L2tIndex> next_hop) {
  const auto made = std::make_shared<OffloadedConnection>(adapter, tuple, options);
  made->self_ = made;
  made->tid_ = tid;
  made->next_hop_ = next_hop;
  made->stage_ = Stage::kOffered;
  adapter.bind(tid, made);
  return SocketPtr(made.get());
}

OffloadedConnection::OffloadedConnection(Adapter& adapter, const FourTuple& tuple,
                                         const SocketOptions& options)
    : adapter_(adapter), tuple_(tuple), options_(options) {
  constexpr std::uint32_t kUnit = 1024;
  constexpr std::uint32_t kMostUnits = (1U << cpl::opt0::kReceiveKibibytes.width) - 1;
  const std::uint32_t wanted = options.receive_buffer != 0
                                   ? options.receive_buffer
                                   : adapter.card().settings().receive_buffer;
  options_.receive_buffer = std::clamp(wanted / kUnit, 1U, kMostUnits) * kUnit;
}

std::optional<Tid> OffloadedConnection::tid() const {
  return stage_ >= Stage::kOffered && stage_ < Stage::kOver ? std::optional(tid_) : std::nullopt;
}

void OffloadedConnection::resolve(const std::shared_ptr<OffloadedConnection>& self) {
  const auto found = [this, self](std::optional<LinkAddress> link) {
    if (stage_ != Stage::kResolving || abort_wanted_) {
      return;
    }
    next_hop_ = link ? adapter_.next_hops().hold(*link) : std::nullopt;
    if (next_hop_) {
      request_open(self);
    } else {
      finish(link ? OffloadStatus::kTcamFull : OffloadStatus::kArpMiss);
    }
  };
  if (options_.peer_lid && options_.sl && !adapter_.is_ethernet()) {
    return found(wire::ipoib::Hop{*options_.peer_lid, wire::ipoib::kQp, *options_.sl}.address());
  }
  adapter_.neighbours().resolve(tuple_.peer_address, options_.sl, found);
}

void OffloadedConnection::request_open(const std::shared_ptr<OffloadedConnection>& self) {
  const std::optional<std::uint32_t> atid = adapter_.take_atid(self);
  if (!atid) {
    return finish(OffloadStatus::kTcamFull);
  }
  stage_ = Stage::kOpening;
  auto request = cpl::request<cpl::act_open_req::kBytes>(cpl::Opcode::kActOpenReq, *atid);
  cpl::act_open_req::kTuple.set(request, tuple_);
  describe(request, cpl::act_open_req::kOpt2);
  adapter_.card().post(request);
}

void OffloadedConnection::describe(wire::Bytes request, cpl::Opt2 opt2) const {
  using Coalescing = cpl::Opt2::Coalescing;
  const auto overlay = options_.placement ? regs::tcb::Overlay::kDdp : regs::tcb::Overlay::kPlain;
  cpl::opt0::kMtuIndex.set(request, wire::tcp::mtu_index(adapter_.mtu()));
  cpl::opt0::kKeepalive.set(request, options_.keepalive);
  cpl::opt0::kWindowScale.set(request, std::bit_width(options_.receive_buffer >> 16));
  cpl::opt0::kNagle.set(request, options_.nagle);
  cpl::opt0::kL2t.set(request, next_hop_.value_or(L2tIndex{}));
  cpl::opt0::kDelayedAck.set(request, options_.delayed_ack);
  cpl::opt0::kReceiveKibibytes.set(request, options_.receive_buffer / 1024);
  cpl::opt0::kUlpMode.set(request, raw(overlay));
  opt2.coalescing_valid().set(request, true);
  opt2.coalescing().set(request, options_.coalesce ? Coalescing::kUntilPush : Coalescing::kNone);
}

void OffloadedConnection::open_failed(const std::shared_ptr<OffloadedConnection>& self,
                                      OffloadStatus status) {
  if (status == OffloadStatus::kExists && other_ports_ > 0 && !abort_wanted_) {
    --other_ports_;
    tuple_.local_port = adapter_.take_distant_port();
    return request_open(self);
  }
  if (status == OffloadStatus::kConnectTimeout) {
    adapter_.neighbours().forget(tuple_.peer_address);
  }
  finish(status);
}

void OffloadedConnection::opened(const std::shared_ptr<OffloadedConnection>& self, Tid tid,
                                 wire::ConstBytes establish) {
  tid_ = tid;
  adapter_.bind(tid, self);
  established(establish);
}

void OffloadedConnection::accept(Handler& handler) {
  handler_ = &handler;
  if (stage_ == Stage::kOffered) {
    stage_ = Stage::kAccepting;
    answer_syn(true);
  } else if (stage_ == Stage::kOver) {
    // The peer gave up while the SYN waited.
    adapter_.later([self = self_] {
      if (self->handler_ != nullptr) {
        std::exchange(self->handler_, nullptr)->closed(*self, OffloadStatus::kReset);
      }
    });
  }
}

void OffloadedConnection::answer_syn(bool accepted) {
  namespace reply = cpl::pass_accept_rpl;
  auto request = cpl::request<reply::kBytes>(cpl::Opcode::kPassAcceptRpl, raw(tid_));
  reply::kPeerAddress.set(request, tuple_.peer_address);
  reply::kReject.set(request, !accepted);
  describe(request, reply::kOpt2);
  adapter_.card().post(request);
}

void OffloadedConnection::established(wire::ConstBytes establish) {
  stage_ = Stage::kOpen;
  receive_next_ = cpl::establish::kReceiveStart.get(establish);
  if (abort_wanted_) {
    abort();
  } else {
    handler_->connected(*this);
  }
}

bool OffloadedConnection::send(wire::ConstBytes data, bool more) {
  constexpr std::size_t kLongestPiece = std::size_t{64} * 1024;
  if (stage_ != Stage::kOpen || closing_ || unacknowledged_ + data.size() > kMostUnacknowledged) {
    return false;
  }
  unacknowledged_ += rdma_ ? 0 : static_cast<std::uint32_t>(data.size());
  std::vector<std::uint8_t>& request = adapter_.scratch();
  do {
    const wire::ConstBytes piece = data.first(std::min(data.size(), kLongestPiece));
    data = data.subspan(piece.size());
    request.assign(cpl::tx_data::kBytes, 0);
    cpl::wr::kOp.set(request, cpl::wr::Op::kTxData);
    cpl::wr::kTid.set(request, raw(tid_));
    cpl::tx_data::kLength.set(request, static_cast<std::uint32_t>(piece.size()));
    cpl::tx_data::kMore.set(request, more || !data.empty());
    request.insert(request.end(), piece.begin(), piece.end());
    adapter_.card().post(request);
  } while (!data.empty());
  return true;
}

void OffloadedConnection::return_credits(std::uint32_t bytes) {
  constexpr std::uint32_t kSmallWindow = 32 * 1024;
  bytes = std::min(bytes, held_);
  held_ -= bytes;
  credits_ += bytes;
  // A sender needs all of a small window, so that opens whenever all data has been read. Otherwise
  // it opens by a segment or half the buffer at least (RFC 9293, 3.8.6.2.2).
  const std::uint32_t buffer = options_.receive_buffer;
  if (buffer < kSmallWindow ? held_ == 0 || credits_ >= std::min(buffer / 2, adapter_.mtu())
                            : credits_ >= buffer / 8) {
    post_credits();
  }
}

void OffloadedConnection::post_credits() {
  if (stage_ == Stage::kOpen && credits_ > 0 && !peer_closed_) {
    auto request = cpl::request<cpl::rx_data_ack::kBytes>(cpl::Opcode::kRxDataAck, raw(tid_));
    cpl::rx_data_ack::kCredits.set(request, std::exchange(credits_, 0));
    adapter_.card().post(request);
  }
}

void OffloadedConnection::close() {
  if (stage_ != Stage::kOpen || closing_) {
    return;
  }
  closing_ = true;
  adapter_.card().post(cpl::request<cpl::kShortRequestBytes>(cpl::Opcode::kCloseConReq, raw(tid_)));
}

void OffloadedConnection::abort() {
  if (stage_ == Stage::kOffered) {
    stage_ = Stage::kAborting;
    answer_syn(false);
    adapter_.later([self = self_] { self->finish(OffloadStatus::kReset); });
  } else if (stage_ == Stage::kResolving && !abort_wanted_) {
    adapter_.later([self = self_] { self->finish(OffloadStatus::kReset); });
  } else if (stage_ == Stage::kAccepting || stage_ == Stage::kOpen) {
    stage_ = Stage::kAborting;
    adapter_.card().post(cpl::request<cpl::abort_req::kBytes>(cpl::Opcode::kAbortReq, raw(tid_)));
  }
  // An atid cannot be aborted, so that waits for the card's answer.
  abort_wanted_ = true;
}

void OffloadedConnection::drop() {
  handler_ = nullptr;
  abandon_buffers();
  if (stage_ != Stage::kOpen || !closing_) {
    abort();
  } else if (!peer_closed_) {
    // With nobody to receive, the peer has only so long to close.
    set(regs::tcb::kHalfClose, 0);
    set_placement(false);
  }
  const std::shared_ptr<OffloadedConnection> last = std::move(self_);
}

void OffloadedConnection::enter_rdma_mode(const RdmaBinding& binding) {
  namespace init = cpl::rdma_init;
  if (stage_ != Stage::kOpen || rdma_) {
    return;
  }
  rdma_ = true;
  unacknowledged_ = 0;
  credits_ += std::exchange(held_, 0);
  post_credits();
  std::array<std::uint8_t, init::kBytes> request{};
  cpl::wr::kOp.set(request, cpl::wr::Op::kRdmaInit);
  cpl::wr::kTid.set(request, raw(tid_));
  init::kQp.set(request, Qpn{raw(binding.qp)});
  init::kDomain.set(request, raw(binding.domain));
  init::kSendCq.set(request, raw(binding.send_cq));
  init::kReceiveCq.set(request, raw(binding.receive_cq));
  init::kReceiveMarkers.set(request, binding.receive_markers);
  init::kSendMarkers.set(request, binding.send_markers);
  init::kCrc.set(request, binding.crc);
  init::kIetf.set(request, true);
  init::kPeerMayRead.set(request, binding.peer_may_read);
  init::kPeerMayWrite.set(request, binding.peer_may_write);
  init::kOrd.set(request, binding.outbound_reads);
  init::kIrd.set(request, binding.inbound_reads);
  init::kIrs.set(request, receive_next_);
  adapter_.card().post(request);
}

void OffloadedConnection::message_arrived(wire::ConstBytes message) {
  using enum cpl::Opcode;
  const cpl::Opcode opcode = cpl::kOpcode.get(message);
  if (opcode == kAbortReqRss) {
    adapter_.card().post(cpl::request<cpl::abort_req::kBytes>(kAbortRpl, raw(tid_)));
    return finish(cpl::abort_rss::kStatus.get(message));
  }
  if (opcode == kAbortRplRss) {
    return finish(OffloadStatus::kReset);
  }
  if (opcode == kPassEstablish && stage_ == Stage::kAccepting) {
    return established(message);
  }
  if (stage_ != Stage::kOpen) {
    return;
  }
  switch (opcode) {
    case kRxData:
      return data_arrived(
          message.subspan(cpl::rx_data::kBytes, cpl::rx_data::kLength.get(message)));
    case kRxDataDdp:
    case kRxDdpComplete:
      return placed(message);
    case kTxDmaAck:
      if (const std::uint32_t bytes =
              std::min(unacknowledged_, cpl::tx_dma_ack::kCredits.get(message));
          bytes > 0 && handler_ != nullptr) {
        unacknowledged_ -= bytes;
        handler_->acknowledged(*this, bytes);
      }
      return;
    case kPeerClose:
      return peer_closed();
    case kCloseConRpl:
      close_acknowledged_ = true;
      return finish_if_closed();
    case kRdmaTerminate:
      if (handler_ != nullptr) {
        handler_->terminated(*this, message);
      }
      return;
    default:
      return;
  }
}

void OffloadedConnection::data_arrived(wire::ConstBytes data) {
  if (handler_ == nullptr) {
    return abort();
  }
  receive_next_ += static_cast<std::uint32_t>(data.size());
  held_ += static_cast<std::uint32_t>(data.size());
  handler_->received(*this, data);
}

void OffloadedConnection::peer_closed() {
  peer_closed_ = true;
  return_buffers();
  if (handler_ != nullptr) {
    handler_->peer_closed(*this);
  }
  finish_if_closed();
}

void OffloadedConnection::finish_if_closed() {
  if (stage_ == Stage::kOpen && peer_closed_ && close_acknowledged_) {
    finish(OffloadStatus::kNone);
  }
}

void OffloadedConnection::finish(OffloadStatus status) {
  if (stage_ == Stage::kOver) {
    return;
  }
  const std::optional<Tid> held = tid();
  stage_ = Stage::kOver;
  if (held) {
    adapter_.release(*held);
  }
  if (next_hop_) {
    adapter_.next_hops().release(*next_hop_);
  }
  return_buffers();
  if (handler_ != nullptr) {
    std::exchange(handler_, nullptr)->closed(*this, status);
  }
}

void OffloadedConnection::set(regs::tcb::Field field, std::uint32_t value) {
  adapter_.set_tcb(tid_, field.becomes(value), {});
}

}  // namespace verbena::driver::toe
