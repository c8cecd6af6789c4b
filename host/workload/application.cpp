#include "verbena/host/workload/application.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "verbena/firmware/wire/headers.hpp"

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

std::optional<SendRequest> Application::next_message(Picoseconds previous_end) {
  if (destinations_.size() == 0 ||
      (profile_.pattern == Pattern::kSequenceOnce && messages_ == destinations_.size())) {
    return std::nullopt;
  }
  const auto& sizes = profile_.message_bytes;
  SendRequest request{.destination = destinations_[next_destination()],
                      .bytes = sizes[sizes.size() > 1 ? random_.below(sizes.size()) : 0]};
  if (path_to_) {
    path_ = path_to_(request.destination);
  }

  // The schedule does not wait for the fabric, so a sender that was held up catches up.
  if (profile_.load < 1) {
    const Picoseconds period = share_of_link(request, profile_.load);
    if (messages_ == 0) {
      // Senders start out of step, as real ones do.
      due_at_ = previous_end + Picoseconds{static_cast<std::int64_t>(random_.below(period.count))};
    }
    request.posted_at = std::exchange(due_at_, std::min(due_at_ + period, kNever));
  }
  if (profile_.gap > Picoseconds{} && messages_ > 0) {
    request.posted_at = std::max(request.posted_at, previous_end + profile_.gap);
  }
  request.posted_at = std::max(request.posted_at, limited_until_);
  if (path_.rate_share < 1) {
    limited_until_ = std::min(
        std::max(request.posted_at, previous_end) + share_of_link(request, path_.rate_share),
        kNever);
  }
  ++messages_;
  return request;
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
    return step;
  }
  if (step == 0) {
    shuffle_key_ = random_.next();
  }
  return shuffled(step, count, shuffle_key_);
}

// The time that the message takes on the wire, stretched to that share of it.
Picoseconds Application::share_of_link(const SendRequest& request, double share) const {
  const auto on_wire = [&](std::uint32_t payload) -> std::uint64_t {
    return wire::packet_bytes(payload, profile_.transport == Transport::kUd,
                              is_multicast(request.destination));
  };
  const std::uint32_t mtu = bytes_of(path_.mtu);
  const std::uint32_t full_packets = (std::max(request.bytes, 1U) - 1) / mtu;
  // Over RC a message is an RDMA write, whose first packet has an RETH.
  const std::uint64_t bytes = (profile_.transport == Transport::kRc ? wire::reth::kBytes : 0) +
                              full_packets * on_wire(mtu) +
                              on_wire(request.bytes - full_packets * mtu);
  const double stretched = static_cast<double>(link_.time_for(bytes).count) / share;
  return {static_cast<std::int64_t>(std::min(stretched, static_cast<double>(kNever.count) / 2))};
}

}  // namespace verbena::traffic
