#include "verbena/cosim/analysis/wait_snapshot.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace verbena::platform {
namespace {

// A port that waits for less of its time loses nothing worth telling.
constexpr double kLeastStall = 0.02;
// A shared buffer returns credits in bursts, during which a port that is held up does not wait.
constexpr Picoseconds kLongestBurst = microseconds(200);

}  // namespace

WaitSnapshot::WaitSnapshot(Platform& platform) : platform_(platform) {
  const auto& nodes = platform.topology().nodes;
  ports_.reserve(std::transform_reduce(nodes.begin(), nodes.end(), std::size_t{}, std::plus(),
                                       std::mem_fn(&formats::Node::port_count)));
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    first_port_.push_back(static_cast<std::uint32_t>(ports_.size()));
    for (unsigned number = 1; number <= nodes[node].port_count(); ++number) {
      const PortRef ref{NodeIndex{node}, static_cast<PortNumber>(number)};
      const link::Port& port = platform.port(ref);
      ports_.push_back({&port, ref, platform.calendar().now(), kNever, port.egress().time_stalled(),
                        port.counters().packets_marked()});
    }
  }
}

std::span<const WaitSnapshot::Lane> WaitSnapshot::take() {
  lanes_.clear();
  buffers_.clear();
  for (PortWatch& watch : ports_) {
    add_lanes(watch);
  }
  if (std::ranges::any_of(buffers_, [](const Buffer& buffer) { return buffer.full_at > 0; })) {
    for (std::uint32_t lane = 0; lane < lanes_.size(); ++lane) {
      count_holdings(lane);
    }
    find_roots();
  }
  return lanes_;
}

void WaitSnapshot::add_lanes(PortWatch& watch) {
  watch.first_lane = static_cast<std::uint32_t>(lanes_.size());
  for (std::uint8_t vl = 0; const link::OutputLane& queue : watch.port->egress().lanes()) {
    if (!queue.empty()) {
      lanes_.push_back({watch.ref, &queue});
      buffers_.push_back({Vl{vl}});
    }
    ++vl;
  }
  watch.lane_count = static_cast<std::uint32_t>(lanes_.size()) - watch.first_lane;
  if (watch.lane_count == 0) {
    return;
  }

  const Picoseconds now = platform_.calendar().now();
  const Picoseconds waited = watch.port->egress().time_stalled();
  const bool stalls = (waited - watch.time_stalled).in_nanoseconds() >
                      kLeastStall * (now - watch.seen_at).in_nanoseconds();
  const bool marks = watch.port->counters().packets_marked() > watch.marked_packets;
  watch.stalled_at = stalls ? now : watch.stalled_at;
  const bool stalled_lately = watch.stalled_at <= now && now - watch.stalled_at < kLongestBurst;
  watch.seen_at = now;
  watch.time_stalled = waited;
  watch.marked_packets = watch.port->counters().packets_marked();

  // Packets and credits under way are in no queue, so a full buffer looks less than full. A port
  // that sends on another VL counts no wait, and then the buffer alone must tell.
  const std::uint32_t size =
      raw(platform_.scenario().hardware_of(watch.ref.node).switches.buffer_per_vl);
  for (std::uint32_t lane = watch.first_lane; lane < lanes_.size(); ++lane) {
    lanes_[lane].marks = marks;
    if (stalled_lately || watch.lane_count > 1) {
      buffers_[lane].full_at = stalls ? size / 3 : size * 3 / 4;
    }
  }
}

// Null if the lane that sent the packet has no more waiting.
WaitSnapshot::Buffer* WaitSnapshot::buffer_of(NodeIndex node, const sim::Packet& packet) {
  const auto feeder = packet.hold.port != nullptr
                          ? platform_.peer({node, static_cast<PortNumber>(packet.input)})
                          : std::nullopt;
  if (!feeder) {
    return nullptr;
  }
  const PortWatch& watch = ports_[first_port_[raw(feeder->node)] + raw(feeder->port) - 1];
  const std::span buffers = std::span(buffers_).subspan(watch.first_lane, watch.lane_count);
  const auto buffer = std::ranges::find(buffers, packet.hold.vl, &Buffer::vl);
  return buffer == buffers.end() ? nullptr : &*buffer;
}

void WaitSnapshot::count_holdings(std::uint32_t lane) {
  const sim::Packet* previous = nullptr;
  Buffer* buffer = nullptr;
  lanes_[lane].queue->for_each([&](const sim::Packet& packet) {
    if (previous == nullptr || previous->hold.port != packet.hold.port ||
        previous->hold.vl != packet.hold.vl) {
      buffer = buffer_of(lanes_[lane].port.node, packet);
    }
    previous = &packet;
    if (buffer == nullptr) {
      return;
    }
    buffer->held += packet.hold.blocks;
    buffer->held_by_holder =
        (buffer->holder == lane ? buffer->held_by_holder : 0) + packet.hold.blocks;
    buffer->holder = lane;
    if (buffer->held_by_holder > buffer->held_by_chief) {
      buffer->chief = lane;
      buffer->held_by_chief = buffer->held_by_holder;
    }
  });
}

void WaitSnapshot::find_roots() {
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    const Buffer& buffer = buffers_[lane];
    lanes_[lane].blocked = buffer.full_at > 0 && buffer.held >= buffer.full_at;
  }
  std::vector<bool> seen(lanes_.size());
  std::vector<std::size_t> path;
  for (std::size_t start = 0; start < lanes_.size(); ++start) {
    for (std::size_t at = start; lanes_[at].blocked && !seen[at]; at = buffers_[at].chief) {
      seen[at] = true;
      path.push_back(at);
    }
    for (; !path.empty(); path.pop_back()) {
      const Lane& next = lanes_[buffers_[path.back()].chief];
      lanes_[path.back()].root = next.blocked ? next.root : &next;
      lanes_[path.back()].hops_to_root = next.hops_to_root + 1;
    }
  }
}

}  // namespace verbena::platform
