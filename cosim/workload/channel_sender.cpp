#include "verbena/cosim/workload/channel_sender.hpp"

#include <algorithm>
#include <utility>

namespace verbena::platform {

ChannelSender::ChannelSender(chip::NicChip& nic, sim::Calendar& calendar,
                             const chip::ChannelSetup& setup, FlowSource& source)
    : calendar_(calendar),
      source_(source),
      channel_(nic.open_channel(setup, *this)),
      bus_delay_(nic.bus().post_to_data()),
      is_datagram_(setup.type == QpType::kUd) {
  // Each message reaches the NIC this long after it was posted, and no message waits for another's
  // completion. So the whole flow is shifted by that time, once.
  calendar.at<&ChannelSender::start>(calendar.now() + bus_delay_, this);
}

void ChannelSender::draw_message(Picoseconds previous_end) {
  if (posted_ - sent_ - failed_ >= kSendQueueDepth) {
    is_blocked_ = true;
    return;
  }
  const std::optional<SendRequest> request = source_.next_message(previous_end);
  if (!request) {
    return;
  }
  destination_ = request->destination;
  bytes_left_ = request->bytes;
  if (request->posted_at > std::max(calendar_.now(), previous_end)) {
    return calendar_.at<&ChannelSender::post>(request->posted_at, this);
  }
  post();
}

// A datagram holds at most one MTU, so over UD a long message goes as several.
void ChannelSender::post() {
  const traffic::Path& path = source_.path();
  const std::uint32_t bytes =
      is_datagram_ ? std::min(bytes_left_, bytes_of(path.mtu)) : bytes_left_;
  bytes_left_ -= bytes;
  channel_.post({posted_++, destination_, bytes, path.sl, path.mtu, path.pkey_index, std::nullopt,
                 source_.offered_at() - bus_delay_});
}

void ChannelSender::message_issued(std::uint64_t /*id*/, Picoseconds end) {
  if (bytes_left_ > 0) {
    return post();
  }
  draw_message(end);
}

void ChannelSender::message_sent(std::uint64_t /*id*/, WorkStatus status) {
  ++(status == WorkStatus::kSuccess ? sent_ : failed_);
  if (std::exchange(is_blocked_, false)) {
    draw_message(calendar_.now());
  }
}

}  // namespace verbena::platform
