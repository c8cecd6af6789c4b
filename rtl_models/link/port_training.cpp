// The port's physical layer: how a link comes up and goes down.

#include <algorithm>
#include <bit>

#include "verbena/rtl_models/link/port.hpp"

namespace verbena::link {
namespace {

using sim::LinkFrame;

// Real training takes far longer, but nothing else depends on it.
constexpr Picoseconds kTrainingTime = microseconds(1);

std::optional<LinkRate> best_common_rate(sim::LinkOffer ours, sim::LinkOffer theirs) {
  const unsigned speeds = ours.speeds & theirs.speeds & ((1U << kLaneSpeeds.size()) - 1);
  std::optional<LinkRate> best;
  for (const LinkWidth width : kLinkWidths) {
    if (speeds != 0 && (ours.widths & theirs.widths & width_bit(width)) != 0) {
      best = {width, static_cast<LaneSpeed>(std::bit_width(speeds) - 1)};
    }
  }
  return best;
}

}  // namespace

void Port::write(regs::port::PhyCommand command) {
  if (number_ == kManagementPort) {
    registers_.phy_status = {PhysicalState::kLinkUp, best_rate_.width, best_rate_.speed};
    return;
  }
  const PhysicalState next = command.poll ? PhysicalState::kPolling : PhysicalState::kDisabled;
  ++training_attempt_;
  LinkFrame frame{.kind = LinkFrame::Kind::kSignalLost, .port = number_};
  owner_.put_on_wire(frame, context_.calendar.now());
  if (link_up()) {
    lose_link(next);
  } else {
    registers_.phy_status.state = next;
    start_polling();
  }
}

void Port::start_polling() {
  if (registers_.phy_status.state == PhysicalState::kPolling) {
    context_.calendar.at<&Port::poll>(context_.calendar.now() + kTrainingTime, this);
  }
}

void Port::poll() {
  if (registers_.phy_status.state == PhysicalState::kPolling) {
    send_offer(LinkFrame::Kind::kPoll);
  }
}

void Port::send_offer(LinkFrame::Kind kind) {
  LinkFrame frame{.kind = kind,
                  .port = number_,
                  .offer = {registers_.phy_control.widths, registers_.phy_control.speeds},
                  .direct = this};
  owner_.put_on_wire(frame, context_.calendar.now());
}

void Port::poll_arrived(Poll poll) {
  const auto rate =
      best_common_rate({registers_.phy_control.widths, registers_.phy_control.speeds}, poll.offer);
  // A poll from before the last loss of signal has nobody behind it.
  if (!rate || poll.attempt != training_attempt_ ||
      registers_.phy_status.state != PhysicalState::kPolling) {
    return;
  }
  registers_.phy_status = {PhysicalState::kLinkUp, rate->width, rate->speed};
  if (trainings_.empty() || trainings_.back().rate != *rate) {
    trainings_.push_back({*rate, bytes_sent()});
  }
  byte_time_ =
      static_cast<std::uint32_t>(rate->data_rate().time_for(1U << kByteTimeFraction).count);
  if (!poll.is_reply) {
    send_offer(LinkFrame::Kind::kPollReply);
  }
  owner_.link_changed(*this);
}

LinkRate Port::fastest_rate() const {
  const auto speed = [](const Training& training) { return training.rate.data_rate(); };
  return trainings_.empty() ? best_rate_ : std::ranges::max(trainings_, {}, speed).rate;
}

void Port::lose_link(PhysicalState next) {
  registers_.phy_status.state = next;
  registers_.link_control.state = PortState::kDown;
  count(PortCounter::kLinkDowned);
  updates_due_ = 0;
  load_messages_.clear();
  credits_->restart();
  while (!management_queue_.empty()) {
    refuse(management_queue_.pop(), PortCounter::kInactiveDiscards);
  }
  has_management_ = false;
  discard_queued_data();
  owner_.link_changed(*this);
  start_polling();
}

}  // namespace verbena::link
