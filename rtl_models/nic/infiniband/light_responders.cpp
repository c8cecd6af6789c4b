#include "verbena/rtl_models/nic/infiniband/light_responders.hpp"

#include <bit>
#include <utility>

#include "verbena/rtl_models/nic/infiniband/light_target.hpp"

namespace verbena::chip {
namespace {

// Every packet of a message but the last is as long as the path's MTU.
Mtu mtu_shown_by(const sim::Packet& request) {
  const unsigned code = std::bit_width(unsigned{request.payload_bytes} / bytes_of(Mtu::k256));
  return wire::ends_message(request.opcode) || code < raw(Mtu::k256) || code > raw(Mtu::k4096)
             ? Mtu::k4096
             : static_cast<Mtu>(code);
}

}  // namespace

LightResponders::LightResponders(Scheduler& scheduler, const std::optional<LightRange>& range)
    : scheduler_(scheduler), range_(range) {}

LightResponders::~LightResponders() = default;

bool LightResponders::receive(const sim::Packet& request, link::Port& port) {
  if (receiver_ == nullptr ||
      (wire::service_of(request.opcode) == wire::Service::kRc &&
       LightRange::is_dead(range_->generation_of(request.destination_qp)))) {
    return false;
  }
  Target& target = target_for(request, port);
  target.tag = request.tag;
  target.is_used = true;
  // An RC connection keeps its MTU, which the packets that it holds will need in their turn.
  if (target.qp.type() != QpType::kRc || !wire::ends_message(request.opcode)) {
    target.qp.set_mtu(mtu_shown_by(request));
  }
  const bool accepted = target.qp.receive(request, port);
  if (target.qp.context().state == QpState::kError) {
    detach(target);
  }
  if (!target.is_listed && (!target.is_attached || target.qp.responder().is_between_messages())) {
    target.is_listed = true;
    idle_.push_back(&target);
  }
  if (accepted) {
    const Picoseconds now = scheduler_.context().calendar.now();
    receiver_->packet_delivered({request.tag, request.payload_bytes, request.bytes,
                                 request.tail_at - request.sent_at,
                                 now - port.time_on_wire(request.bytes), now});
  }
  return accepted;
}

LightResponders::Target& LightResponders::target_for(const sim::Packet& request, link::Port& port) {
  const wire::Service service = wire::service_of(request.opcode);
  const QpType type = service == wire::Service::kRc ? QpType::kRc : QpType::kUc;
  if (service == wire::Service::kUd) {
    return shared_target(QpType::kUd, request, port);
  }
  if (type == QpType::kUc && wire::starts_message(request.opcode) &&
      wire::ends_message(request.opcode)) {
    return shared_target(type, request, port);
  }
  if (scheduler_.context().calendar.now() >= epoch_end_) [[unlikely]] {
    begin_epoch();
  }
  const std::uint64_t key =
      std::uint64_t{range_->offset_of(request.destination_qp)} << 16 | raw(request.slid);
  if (latest_ != nullptr && latest_->key == key) {
    return *latest_;
  }
  auto record = records_.find(key);
  if (!record) {
    record = last_epochs_records_.find(key);
  }
  if (record && (*record & kOpen) != 0) {
    return *(latest_ = targets_[*record & ~kOpen].get());
  }
  Target& target = take_idle_target();
  target.key = key;
  target.is_attached = true;
  records_.set(key, kOpen | target.index);
  open(target, type, request, port, wrap_psn(record.value_or(0)));
  return *(latest_ = &target);
}

LightResponders::Target& LightResponders::shared_target(QpType type, const sim::Packet& request,
                                                        link::Port& port) {
  std::unique_ptr<Target>& target = type == QpType::kUd ? datagrams_ : whole_messages_;
  if (!target) {
    target = std::make_unique<Target>(*this, 0);
    target->is_listed = true;  // so that it never is
  }
  if (target->qp.context().state != QpState::kRtr || target->qp.context().port != port.number()) {
    open(*target, type, request, port, 0);
  }
  target->qp.set_path({.dlid = request.slid},
                      static_cast<std::uint8_t>(port.find_pkey(request.pkey).value_or(0)));
  return *target;
}

void LightResponders::open(Target& target, QpType type, const sim::Packet& request,
                           link::Port& port, std::uint32_t psn) {
  const bool every_ack = (range_->offset_of(request.destination_qp) & LightRange::kEveryAck) != 0;
  target.qp.open(request.destination_qp, type, target,
                 {.tag = request.tag, .coalesces_acks = !every_ack, .reports_writes = true});
  target.qp.modify(
      {.state = QpState::kRtr,
       .port = port.number(),
       .pkey_index = static_cast<std::uint8_t>(port.find_pkey(request.pkey).value_or(0)),
       .access = raw(Access::kRemoteWrite),
       .mtu = Mtu::k4096,
       .qkey = kLightQKey,
       .peer = request.destination_qp,
       .receive_psn = psn,
       .path = {
           .dlid = request.slid, .sl = request.sl, .path_bits = port.path_bits_of(request.dlid)}});
}

LightResponders::Target& LightResponders::take_idle_target() {
  while (!idle_.empty()) {
    Target& target = *idle_.front();
    idle_.pop_front();
    const Responder& responder = target.qp.responder();
    const bool is_idle = !target.is_attached || responder.is_between_messages();
    if (is_idle && responder.has_waiting_ack()) {
      idle_.push_back(&target);  // a later ACK may yet be coalesced with that one
      break;
    }
    target.is_listed = false;
    if (is_idle) {
      detach(target);
      return target;
    }
  }
  return *targets_.emplace_back(
      std::make_unique<Target>(*this, static_cast<std::uint32_t>(targets_.size())));
}

void LightResponders::detach(Target& target) {
  if (std::exchange(target.is_attached, false)) {
    records_.set(target.key, target.qp.responder().expected_psn());
    latest_ = latest_ == &target ? nullptr : latest_;
  }
}

// A peer that has been quiet for a whole epoch has given up or moved on to another generation, even
// if it stopped in the middle of a message.
void LightResponders::begin_epoch() {
  const Picoseconds now = scheduler_.context().calendar.now();
  const bool all_were_quiet = now >= epoch_end_ + range_->psn_lifetime;
  epoch_end_ = now + range_->psn_lifetime;
  for (const auto& target : targets_) {
    if (target->is_attached && (all_were_quiet || !target->is_used)) {
      detach(*target);
      records_.set(target->key, 0);
      if (!std::exchange(target->is_listed, true)) {
        idle_.push_back(target.get());
      }
    }
  }
  last_epochs_records_ = std::exchange(records_, {});
  if (all_were_quiet) {
    last_epochs_records_ = {};
  }
  for (const auto& target : targets_) {
    target->is_used = false;
    if (target->is_attached) {
      records_.set(target->key, kOpen | target->index);
    }
  }
}

}  // namespace verbena::chip
