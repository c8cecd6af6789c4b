#include "verbena/rtl_models/nic/tcp/card/host_link.hpp"

#include <algorithm>

namespace verbena::offload {

void HostLink::post(wire::ConstBytes request) {
  requests_.push_back({calendar_.now() + latency_, {request.begin(), request.end()}});
  schedule();
}

void HostLink::resume() {
  requests_.pop_front();
  stalled_ = false;
  schedule();
}

wire::Bytes HostLink::respond(wire::cpl::Opcode opcode, Tid tid, std::size_t size) {
  responses_.push_back({calendar_.now() + latency_, std::vector<std::uint8_t>(size)});
  const wire::Bytes message = responses_.back().bytes;
  wire::cpl::kOpcode.set(message, opcode);
  wire::cpl::kId.set(message, raw(tid));
  schedule();
  return message;
}

HostLink::Place HostLink::reserve() {
  responses_.push_back({kNever});
  return Place{first_place_ + responses_.size() - 1};
}

void HostLink::fill(Place place, wire::ConstBytes message) {
  responses_[raw(place) - first_place_] = {calendar_.now() + latency_,
                                           {message.begin(), message.end()}};
  schedule();
}

void HostLink::reset() {
  requests_.clear();
  responses_.clear();
  stalled_ = false;
}

void HostLink::schedule() {
  if (!serving_soon_ && !stalled_ && !requests_.empty()) {
    serving_soon_ = true;
    calendar_.at<&HostLink::serve_requests>(std::max(requests_.front().due, calendar_.now()), this);
  }
  if (!delivering_soon_ && !responses_.empty() && responses_.front().due != kNever) {
    delivering_soon_ = true;
    calendar_.at<&HostLink::deliver_responses>(std::max(responses_.front().due, calendar_.now()),
                                               this);
  }
}

void HostLink::serve_requests() {
  while (!stalled_ && !requests_.empty() && requests_.front().due <= calendar_.now()) {
    if (server_.serve(requests_.front().bytes)) {
      requests_.pop_front();
    } else {
      stalled_ = true;
      server_.stalled();
    }
  }
  serving_soon_ = false;
  schedule();
}

void HostLink::deliver_responses() {
  while (!responses_.empty() && responses_.front().due <= calendar_.now()) {
    const Message response = std::move(responses_.front());
    responses_.pop_front();
    ++first_place_;
    if (handler_ && !response.bytes.empty()) {
      handler_(response.bytes);
    }
  }
  delivering_soon_ = false;
  schedule();
}

}  // namespace verbena::offload
