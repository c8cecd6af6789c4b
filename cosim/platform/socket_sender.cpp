#include "verbena/cosim/platform/socket_sender.hpp"

namespace verbena::platform {

SocketSender::SocketSender(FlowHost host, const traffic::Profile& profile,
                           const Directory& receivers, chip::WorkSource& source,
                           std::uint32_t send_buffer)
    : host_(host),
      profile_(profile),
      receivers_(receivers),
      source_(source),
      send_buffer_(send_buffer) {
  pump();
}

// False if none is due.
bool SocketSender::fetch_message() {
  message_ = source_.next_message(host_.calendar.now());
  if (!message_) {
    return false;
  }
  Peer& peer = peers_[message_->destination];
  const std::size_t turn = peer.turn++ % profile_.connections;
  stream_ = turn < peer.streams.size() ? &peer.streams[turn] : &peer.streams.emplace_back(*this);
  sleeps_ = message_->posted_at > host_.calendar.now();
  if (sleeps_) {
    host_.calendar.at<&SocketSender::wake>(message_->posted_at, this);
  }
  return !sleeps_;
}

void SocketSender::wake() {
  sleeps_ = false;
  pump();
}

void SocketSender::pump() {
  while (!sleeps_ && (message_ || fetch_message())) {
    Stream& stream = *stream_;
    if (stream.buffered >= send_buffer_ ||
        buffered_ >= std::uint64_t{send_buffer_} * kMostBuffers ||
        (!stream.channel && opening_ == kMostOpening)) {
      return;
    }
    if (!stream.channel) {
      const auto open =
          profile_.transport == Transport::kTcp ? open_tcp_channel : open_iwarp_channel;
      FlowChannel::Target target = receivers_.at(message_->destination);
      chip::SendQueueSetup path{.sl = target.sl};
      source_.choose_path(message_->destination, path);
      target.sl = path.sl;
      stream.channel = open(host_, target, stream);
      stream.is_opening = true;
      ++opening_;
    }
    const std::uint32_t bytes = std::min(message_->bytes, FlowChannel::kLargestWrite);
    message_->bytes -= bytes;
    stream.buffered += bytes;
    buffered_ += bytes;
    if (stream.is_open) {
      stream.channel->send(bytes, message_->bytes > 0);
    }
    if (message_->bytes == 0) {
      message_.reset();
    }
  }
}

void SocketSender::Stream::opened() {
  is_opening = false;
  is_open = true;
  --sender.opening_;
  for (std::uint32_t left = buffered; left > 0;) {
    const std::uint32_t bytes = std::min(left, FlowChannel::kLargestWrite);
    left -= bytes;
    channel->send(bytes, left > 0);
  }
  sender.pump();
}

void SocketSender::Stream::acknowledged(std::uint32_t bytes) {
  buffered -= bytes;
  sender.buffered_ -= bytes;
  sender.pump();
}

void SocketSender::Stream::failed() {
  is_open = false;
  sim::Calendar& calendar = sender.host_.calendar;
  calendar.at<&Stream::forget>(calendar.now() + kFlowRetryTime, this);
}

// What it held is lost, and the next message connects again.
void SocketSender::Stream::forget() {
  channel.reset();
  sender.opening_ -= std::exchange(is_opening, false) ? 1 : 0;
  acknowledged(buffered);
}

}  // namespace verbena::platform
