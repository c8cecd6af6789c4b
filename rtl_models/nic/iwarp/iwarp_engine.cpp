#include "verbena/rtl_models/nic/iwarp/iwarp_engine.hpp"

#include "verbena/firmware/wire/cpl.hpp"

namespace verbena::chip {
namespace {

AsyncEvent event_for(const RdmapStream::Termination& end) {
  if (end.sent && wire::rdmap::is_access_fault(end.cause)) {
    return AsyncEvent::kQpAccessError;
  }
  return end.sent && wire::rdmap::is_invalid_request(end.cause) ? AsyncEvent::kQpInvalidRequest
                                                                : AsyncEvent::kQpFatal;
}

constexpr bool is_idle(QpState state) {
  return state < QpState::kRts;
}

}  // namespace

IwarpEngine::IwarpEngine(sim::Calendar& calendar, offload::Card& card,
                         std::unique_ptr<blocks::Crc32c> crc, pcie::HostBus& bus)
    : calendar_(calendar),
      card_(card),
      crc_(std::move(crc)),
      resources_{card.tcp(), *crc_, bus, calendar} {
  card.set_upper_layer(*this);
}

void IwarpEngine::create(Qpn qp, QpType /*type*/, QueuePairHost& host) {
  qps_.emplace(qp, Qp{&host});
}

void IwarpEngine::destroy(Qpn qp) {
  leave_connection(qp, qps_.at(qp));
  qps_.erase(qp);
}

// Firmware loads and then stores, and the state may have moved on meanwhile. It never moves back.
void IwarpEngine::modify(Qpn qp, const QpContext& context) {
  using enum QpState;
  Qp& its = qps_.at(qp);
  const QpState from = its.context.state;
  const QpState to = context.state;
  if (to == kReset) {
    leave_connection(qp, its);
    its = Qp{its.host};
  } else if (to == kError || (to == kSqd && is_idle(from))) {
    enter_error(qp, its);
  } else if (to == kSqd && from == kRts) {
    its.context.state = kSqd;
    calendar_.at<&IwarpEngine::ask_host_to_close>(calendar_.now(), this, its.stream->tid());
  } else if (is_idle(from) && is_idle(to)) {
    its.context = context;
  }
}

void IwarpEngine::ring_doorbell(Qpn qp) {
  calendar_.at<&IwarpEngine::attend>(calendar_.now() + resources_.bus.request_delay(), this, qp);
}

void IwarpEngine::reset() {
  connections_.clear();
  for (auto& [number, qp] : qps_) {
    qp.owed_event = AsyncEvent::kQpFatal;
    enter_error(number, qp);
  }
}

bool IwarpEngine::bind(Tid tid, const Binding& binding) {
  const auto found = qps_.find(binding.qp);
  if (found == qps_.end() || !is_idle(found->second.context.state) ||
      std::max(binding.ord, binding.ird) > kMaxReadsOutstanding ||
      !connections_.try_emplace(tid, IwarpConnection{binding.qp}).second) {
    return false;
  }
  Qp& qp = found->second;
  qp.stream = std::make_unique<RdmapStream>(resources_, *qp.host, tid, binding);
  qp.context.state = QpState::kRts;
  qp.context.max_reads_out = static_cast<std::uint8_t>(binding.ord);
  qp.context.max_reads_in = static_cast<std::uint8_t>(binding.ird);
  if (resources_.tcp.read(tid).peer_has_closed()) {
    enter_error(binding.qp, qp);
  }
  // The initiator's first FPDU follows the responder's reply, so this is soon enough for both.
  attend_soon(binding.qp);
  return true;
}

void IwarpEngine::unbind(Tid tid) {
  const auto entry = connections_.extract(tid);
  if (const std::optional<Qpn> number = entry ? entry.mapped().qp : std::nullopt) {
    Qp& qp = qps_.at(*number);
    if (qp.context.state == QpState::kRts) {
      qp.owed_event = AsyncEvent::kQpFatal;
    }
    enter_error(*number, qp);
  }
}

void IwarpEngine::data_arrived(Tid tid) {
  const auto found = connections_.find(tid);
  if (found == connections_.end()) {
    return;
  }
  if (const std::optional<Qpn> number = found->second.qp) {
    return attend(*number);
  }
  if (const std::uint32_t bytes = resources_.tcp.read(tid).readable(); bytes > 0) {
    resources_.payload.resize(bytes);
    resources_.tcp.take(tid, resources_.payload);
    resources_.tcp.return_credits(tid, bytes, false);
  }
}

void IwarpEngine::peer_closed(Tid tid) {
  const auto found = connections_.find(tid);
  if (const std::optional<Qpn> number =
          found != connections_.end() ? found->second.qp : std::nullopt) {
    Qp& qp = qps_.at(*number);
    step(*number, qp);
    found->second.host_told = true;
    enter_error(*number, qp);
    flush(qp);
  }
}

void IwarpEngine::attend_soon(Qpn number) {
  calendar_.at<&IwarpEngine::attend>(calendar_.now(), this, number);
}

void IwarpEngine::attend(Qpn number) {
  const auto found = qps_.find(number);
  if (found == qps_.end() || is_idle(found->second.context.state)) {
    return;
  }
  Qp& qp = found->second;
  if (qp.context.state != QpState::kError) {
    step(number, qp);
  }
  if (qp.context.state == QpState::kError) {
    flush(qp);
  }
}

void IwarpEngine::step(Qpn number, Qp& qp) {
  RdmapStream& stream = *qp.stream;
  if (const auto end = stream.step(qp.context.state == QpState::kRts)) {
    connections_.at(stream.tid()).host_told = true;
    card_.terminated(stream.tid(), std::uint32_t{raw(end->cause)} << 16, end->sent);
    qp.owed_event = event_for(*end);
    return enter_error(number, qp);
  }
  wait_for_bus(number, qp);
}

void IwarpEngine::wait_for_bus(Qpn number, Qp& qp) {
  const Picoseconds time = qp.stream->next_due();
  if (time != kNever && (time < qp.wakes_at || qp.wakes_at <= calendar_.now())) {
    qp.wakes_at = time;
    calendar_.at<&IwarpEngine::attend>(time, this, number);
  }
}

void IwarpEngine::flush(Qp& qp) {
  QueuePairHost& host = *qp.host;
  if (const auto event = std::exchange(qp.owed_event, std::nullopt)) {
    host.raise(*event);
  }
  if (const auto stream = std::move(qp.stream)) {
    stream->flush();
  }
  while (const std::optional<SendWork> work = host.next_send()) {
    host.send_done(*work, WorkStatus::kFlushed);
  }
  if (!host.shares_receive_queue()) {
    while (const std::optional<ReceiveWork> work = host.next_receive()) {
      host.receive_done(*work, {.status = WorkStatus::kFlushed});
    }
  }
  if (std::exchange(qp.owes_last_work, false)) {
    host.error_flushed();
  }
}

void IwarpEngine::enter_error(Qpn number, Qp& qp) {
  if (std::exchange(qp.context.state, QpState::kError) != QpState::kError) {
    qp.owes_last_work = true;
    leave_connection(number, qp);
    attend_soon(number);
  }
}

void IwarpEngine::leave_connection(Qpn number, Qp& qp) {
  const auto found = qp.stream ? connections_.find(qp.stream->tid()) : connections_.end();
  if (found != connections_.end() && found->second.qp == number) {
    found->second.qp.reset();
    calendar_.at<&IwarpEngine::ask_host_to_close>(calendar_.now(), this, found->first);
  }
}

void IwarpEngine::ask_host_to_close(Tid tid) {
  const auto found = connections_.find(tid);
  if (found == connections_.end()) {
    return;
  }
  if (!std::exchange(found->second.host_told, true)) {
    card_.terminated(tid, wire::cpl::rdma_terminate::kQpLeft, true);
  }
  data_arrived(tid);
}

}  // namespace verbena::chip
