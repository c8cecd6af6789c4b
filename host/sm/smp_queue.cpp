#include "verbena/host/sm/smp_queue.hpp"

#include <algorithm>
#include <utility>

namespace verbena::sm {
namespace {

namespace mad = wire::mad;
namespace smp = wire::smp;

// Linux's MAD layer takes the upper half of the id for itself.
std::uint32_t transaction_of(const wire::Mad& packet) {
  return static_cast<std::uint32_t>(mad::kTransactionId.get(packet));
}

void address(wire::Mad& packet, const DirectedRoute& route) {
  mad::kClass.set(packet, wire::MadClass::kDirectedRoute);
  mad::kClassVersion.set(packet, 1);
  smp::kDrSlid.set(packet, kPermissiveLid);
  smp::kDrDlid.set(packet, kPermissiveLid);
  unsigned hops = 0;
  for (const PortNumber exit : route) {
    smp::kInitialPath[++hops].set(packet, exit);
  }
  smp::kHopCount.set(packet, hops);
}

}  // namespace

void SmpQueue::run(Stage stage) {
  stage_ = std::move(stage);
  next_step_ = 0;
  advance();
}

void SmpQueue::submit(DirectedRoute route, const wire::Mad& request, Handler handler,
                      Lid shortcut) {
  backlog_.push_back({std::move(route), request, std::move(handler), std::nullopt, shortcut});
}

void SmpQueue::submit_to(Lid lid, const wire::Mad& request, Handler handler) {
  backlog_.push_back({{}, request, std::move(handler), lid});
}

void SmpQueue::receive(const wire::Mad& mad) {
  // A busy agent is asked again when the request times out.
  if (mad::kMethod.get(mad) != wire::Method::kGetResponse ||
      mad::kStatus.get(mad) == wire::MadStatus::kBusy) {
    return;
  }
  const std::uint32_t transaction = transaction_of(mad);
  for (std::size_t slot = 0; slot < outstanding_.size(); ++slot) {
    if (transaction_of(outstanding_[slot].mad) == transaction &&
        mad::kClass.get(outstanding_[slot].mad) == mad::kClass.get(mad)) {
      settle(slot, &mad);
      advance();
      return;
    }
  }
}

void SmpQueue::wake() {
  const Picoseconds now = port_.now();
  for (Picoseconds* time : {&wake_time_, &owner_wake_time_}) {
    if (*time <= now) {
      *time = kNever;
    }
  }
  for (std::size_t slot = 0; slot < outstanding_.size();) {
    Request& request = outstanding_[slot];
    if (request.deadline > now) {
      ++slot;
    } else if (request.attempts <= kRetries) {
      transmit(request);
      ++slot;
    } else {
      if (!request.lid) {
        silent_.insert(request.route);
      }
      settle(slot, nullptr);
    }
  }
  advance();
}

void SmpQueue::wake_also_at(Picoseconds time) {
  owner_wake_time_ = time;
  ask_for_wake();
}

void SmpQueue::advance() {
  if (advancing_) {  // a stage's `done` has started the next
    return;
  }
  advancing_ = true;
  while (outstanding_.size() < kWindow && take_step()) {
  }
  advancing_ = false;
  ask_for_wake();
}

// Returns false when there is nothing to do but wait.
bool SmpQueue::take_step() {
  if (!backlog_.empty()) {
    Request request = std::move(backlog_.front());
    backlog_.pop_front();
    start(std::move(request));
    return true;
  }
  if (!stage_) {
    return false;
  }
  if (next_step_ < stage_->steps) {
    stage_->produce(next_step_++);
    return true;
  }
  if (!outstanding_.empty()) {
    return false;
  }
  const auto done = std::move(stage_->done);
  stage_.reset();
  done();
  return true;
}

void SmpQueue::start(Request request) {
  if (!request.lid && silent_.contains(request.route)) {
    request.handler(nullptr);
    return;
  }
  mad::kBaseVersion.set(request.mad, 1);
  // Retries keep the id, so that a late response to any attempt counts.
  mad::kTransactionId.set(request.mad, ++last_transaction_);
  transmit(outstanding_.emplace_back(std::move(request)));
}

void SmpQueue::transmit(Request& request) {
  shortcuts_work_ = shortcuts_work_ && (request.shortcut == kNoLid || request.attempts == 0);
  wire::MadAddress to;
  if (request.lid) {
    to = {*request.lid, kGeneralServicesQp, Sl{}, pkey_index_};
  } else if (request.shortcut != kNoLid && shortcuts_work_) {
    mad::kClass.set(request.mad, wire::MadClass::kLidRouted);
    mad::kClassVersion.set(request.mad, 1);
    to.lid = request.shortcut;
  } else {
    address(request.mad, request.route);
  }
  ++request.attempts;
  ++sent_;
  request.deadline = port_.now() + kTimeout;
  port_.send(request.mad, to);
}

void SmpQueue::settle(std::size_t slot, const wire::Mad* response) {
  const Handler handler = std::move(outstanding_[slot].handler);
  outstanding_.erase(outstanding_.begin() + static_cast<std::ptrdiff_t>(slot));
  handler(response);
}

// A wake-up that comes too early is harmless, so one that is pending is never put off.
void SmpQueue::ask_for_wake() {
  Picoseconds earliest = owner_wake_time_;
  for (const Request& request : outstanding_) {
    earliest = std::min(earliest, request.deadline);
  }
  if (earliest < wake_time_) {
    wake_time_ = earliest;
    port_.wake_at(earliest);
  }
}

}  // namespace verbena::sm
