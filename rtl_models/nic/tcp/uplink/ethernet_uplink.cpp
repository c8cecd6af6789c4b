#include "verbena/rtl_models/nic/tcp/uplink/ethernet_uplink.hpp"

#include <algorithm>

namespace verbena::offload {
namespace {

namespace ethernet = wire::ethernet;

constexpr BitRate kEthernetRate{10};
// The preamble, the FCS and the gap between frames.
constexpr std::size_t kUnseenBytes = 8 + 4 + 12;
constexpr std::size_t kFramesToSend = 4;
constexpr std::size_t kFramesToReceive = 4096;

}  // namespace

void EthernetUplink::configure(const UplinkSetup& setup) {
  address_ = ethernet::address_for(setup.address);
}

bool EthernetUplink::has_room(Lane /*lane*/) const {
  return leaving_.frames.size() < kFramesToSend;
}

void EthernetUplink::send(LinkAddress to, EtherType type, wire::ConstBytes packet) {
  Frame frame(std::max<std::size_t>(ethernet::kBytes + packet.size(), ethernet::kShortestFrame));
  ethernet::kDestination.set(frame, to);
  ethernet::kSource.set(frame, address_);
  ethernet::kType.set(frame, type);
  std::ranges::copy(packet, frame.begin() + ethernet::kBytes);
  calendar_.at<&EthernetUplink::frame_left>(enqueue(leaving_, std::move(frame)), this);
}

void EthernetUplink::frame_arriving(wire::ConstBytes frame) {
  if (frame.size() >= ethernet::kBytes && arriving_.frames.size() < kFramesToReceive) {
    calendar_.at<&EthernetUplink::frame_arrived>(enqueue(arriving_, {frame.begin(), frame.end()}),
                                                 this);
  }
}

Picoseconds EthernetUplink::enqueue(Direction& direction, Frame frame) {
  const std::size_t bytes = std::max<std::size_t>(frame.size(), ethernet::kShortestFrame);
  direction.frames.push_back(std::move(frame));
  direction.free_at =
      std::max(direction.free_at, calendar_.now()) + kEthernetRate.time_for(bytes + kUnseenBytes);
  return direction.free_at;
}

EthernetUplink::Frame EthernetUplink::dequeue(Direction& direction) {
  Frame frame = std::move(direction.frames.front());
  direction.frames.pop_front();
  if (watcher_) {
    watcher_(frame);
  }
  return frame;
}

void EthernetUplink::frame_left() {
  const Frame frame = dequeue(leaving_);
  if (far_end_) {
    far_end_(frame);
  }
  if (client_ != nullptr && has_room({})) {
    client_->room_returned({});
  }
}

void EthernetUplink::frame_arrived() {
  const Frame frame = dequeue(arriving_);
  const LinkAddress to = ethernet::kDestination.get(frame);
  const EtherType type = ethernet::kType.get(frame);
  if (client_ != nullptr && (to == address_ || to == kBroadcastLinkAddress) &&
      (type == EtherType::kIpv4 || type == EtherType::kArp) &&
      frame.size() <= ethernet::kBytes + mtu_) {
    client_->packet_arrived(ethernet::kSource.get(frame), type,
                            wire::ConstBytes(frame).subspan(ethernet::kBytes), {});
  }
}

}  // namespace verbena::offload
