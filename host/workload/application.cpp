#include "verbena/host/workload/application.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "verbena/firmware/wire/headers.hpp"
#include "verbena/host/workload/size_distribution.hpp"

namespace verbena::traffic {
namespace {

// Element `index` of a shuffle of 0 to size - 1, by a Feistel network that walks on until it is in
// range. A stored shuffle for each sender would take memory by the square of the hosts.
std::size_t shuffled(std::size_t index, std::size_t size, std::uint64_t key) {
  const auto half_bits = (std::bit_width(size) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half_bits) - 1;
  do {
    std::uint64_t left = index >> half_bits;
    std::uint64_t right = index & mask;
    for (std::uint64_t round = 0; round < 6; ++round) {
      left = std::exchange(right, left ^ (Random::mix(key ^ (round << 32 | right)) & mask));
    }
    index = left << half_bits | right;
  } while (index >= size);
  return index;
}

}  // namespace

std::optional<std::uint64_t> Application::messages_in_all() const {
  const std::uint64_t receivers = destinations_.size();
  if (receivers == 0 || profile_.pattern == Pattern::kSequenceOnce) {
    return std::min(receivers, profile_.messages.value_or(receivers));
  }
  return profile_.messages;
}

std::optional<SendRequest> Application::next_message(Picoseconds previous_end) {
  if (messages_ == messages_in_all()) {
    return std::nullopt;
  }
  SendRequest request{.destination = destinations_[next_destination()], .bytes = next_size()};
  if (path_to_) {
    path_ = path_to_(request.destination);
  }

  const Picoseconds ready_at = previous_end + (messages_ == 0 ? profile_.start : profile_.gap);
  if (messages_ == 0) {
    due_at_ = ready_at;
  }
  // At full load a message arrives when the sender is ready for it. Below that, arrivals do not
  // wait for the fabric, so a sender that was held up catches up.
  offered_at_ = profile_.load < 1 ? next_arrival(request) : ready_at;
  request.posted_at = std::max({offered_at_, ready_at, limited_until_});
  if (path_.rate_share < 1) {
    const auto bytes = static_cast<double>(wire_bytes(request));
    limited_until_ = std::min(request.posted_at + share_of_link(bytes, path_.rate_share), kNever);
  }
  ++messages_;
  return request;
}

double Application::backlog_bytes(Picoseconds now) const {
  return std::max((now - offered_at_).in_nanoseconds(), 0.0) * link_.gigabits_per_second / 8 *
         profile_.load;
}

std::uint32_t Application::next_size() {
  if (profile_.message_cdf) {
    return profile_.message_cdf->quantile(random_.fraction());
  }
  const auto& sizes = profile_.message_bytes;
  return sizes[sizes.size() > 1 ? random_.below(sizes.size()) : 0];
}

Picoseconds Application::next_arrival(const SendRequest& request) {
  if (profile_.arrivals == Arrivals::kPeriodic) {
    const Picoseconds period =
        share_of_link(static_cast<double>(wire_bytes(request)), profile_.load);
    if (messages_ == 0) {
      // Senders start out of step, as real ones do.
      due_at_ += Picoseconds{static_cast<std::int64_t>(random_.below(period.count))};
    }
    return std::exchange(due_at_, std::min(due_at_ + period, kNever));
  }
  // The time between two arrivals depends on the mean size, and not on that of either message.
  if (std::exchange(mean_at_, path_.mtu) != path_.mtu) {
    mean_wire_bytes_ = static_cast<float>(mean_over_sizes(profile_, [&](std::uint32_t bytes) {
      return static_cast<double>(wire_bytes({.destination = request.destination, .bytes = bytes}));
    }));
  }
  const double exponential = -std::log1p(-random_.fraction());
  due_at_ += share_of_link(mean_wire_bytes_ * exponential, profile_.load);
  return due_at_ = std::min(due_at_, kNever);
}

std::size_t Application::next_destination() {
  const std::size_t count = destinations_.size();
  if (count == 1) {
    return 0;
  }
  if (profile_.pattern == Pattern::kUniform) {
    return random_.below(count);
  }
  const std::size_t step = messages_ % count;
  if (profile_.pattern != Pattern::kSequenceRandom) {
    // Each sender starts after its own place, or all would meet at the first receiver.
    return (destinations_.own_place.value_or(destinations_.first) + step) % count;
  }
  if (step == 0) {
    shuffle_key_ = random_.next();
  }
  return shuffled(step, count, shuffle_key_);
}

std::uint64_t Application::wire_bytes(const SendRequest& request) const {
  const auto on_wire = [&](std::uint32_t payload) -> std::uint64_t {
    return wire::packet_bytes(payload, profile_.transport == Transport::kUd,
                              is_multicast(request.destination));
  };
  const std::uint32_t mtu = bytes_of(path_.mtu);
  const std::uint32_t full_packets = (std::max(request.bytes, 1U) - 1) / mtu;
  // Over RC a message is an RDMA write, whose first packet has an RETH.
  return (profile_.transport == Transport::kRc ? wire::reth::kBytes : 0) +
         full_packets * on_wire(mtu) + on_wire(request.bytes - full_packets * mtu);
}

// The time that the bytes take on the wire, stretched to that share of it.
Picoseconds Application::share_of_link(double bytes, double share) const {
  const double stretched = std::round(bytes * 8e3 / link_.gigabits_per_second) / share;
  return {static_cast<std::int64_t>(std::min(stretched, static_cast<double>(kNever.count) / 2))};
}

}  // namespace verbena::traffic
