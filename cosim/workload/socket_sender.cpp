#include "verbena/cosim/workload/socket_sender.hpp"

#include <algorithm>
#include <utility>

namespace verbena::platform {

void SocketSender::connect(std::vector<Route> routes) {
  planned_ = std::move(routes);
  open_planned();
}

std::size_t SocketSender::unfinished_connections() const {
  return planned_.size() * profile_.connections - planned_opened_ + opening_;
}

void SocketSender::start(FlowSource& source) {
  source_ = &source;
  pump();
}

SocketSender::Stream& SocketSender::add_stream(Peer& peer) {
  return *peer.streams.emplace_back(std::make_unique<Stream>(*this));
}

void SocketSender::open(Stream& stream, Route route) {
  FlowChannel::Target target = receivers_.at(route.destination);
  target.sl = route.sl;
  if (stream.has_failed) {
    target.lid.reset();  // it may have changed
  }
  const auto open_channel =
      profile_.transport == Transport::kTcp ? open_tcp_channel : open_iwarp_channel;
  stream.channel = open_channel(host_, target, stream);
  stream.destination = route.destination;
  stream.is_opening = true;
  ++opening_;
}

void SocketSender::open_planned() {
  while (opening_ < kMostOpening && planned_opened_ < planned_.size() * profile_.connections) {
    const Route route = planned_[planned_opened_++ % planned_.size()];
    open(add_stream(peers_[route.destination]), route);
  }
}

// False if none is due.
bool SocketSender::fetch_message() {
  message_ = source_->next_message(host_.calendar.now());
  if (!message_) {
    return false;
  }
  offered_at_ = source_->offered_at();
  Peer& peer = peers_[message_->destination];
  const std::size_t turn = peer.turn++ % profile_.connections;
  stream_ = turn < peer.streams.size() ? peer.streams[turn].get() : &add_stream(peer);
  if (message_->posted_at > host_.calendar.now()) {
    sleep_until(message_->posted_at);
  }
  return !sleeps_;
}

void SocketSender::sleep_until(Picoseconds time) {
  sleeps_ = true;
  host_.calendar.at<&SocketSender::wake>(time, this);
}

void SocketSender::wake() {
  sleeps_ = false;
  pump();
}

void SocketSender::pump() {
  // Work requests hold their payload until the card takes them. If every host filled all its
  // buffers in one instant, those would need gigabytes. This pace is faster than any link.
  constexpr std::uint32_t kBurstBytes = 128 * 1024;
  constexpr Picoseconds kBetweenBursts = nanoseconds(500);
  if (source_ == nullptr) {
    return open_planned();
  }
  for (std::uint32_t burst = 0; !sleeps_ && (message_ || fetch_message());) {
    Stream& stream = *stream_;
    if (stream.buffered >= send_buffer_ ||
        buffered_ >= std::uint64_t{send_buffer_} * kMostBuffers ||
        (stream.channel ? stream.channel->is_full() : opening_ == kMostOpening)) {
      return;
    }
    if (burst >= kBurstBytes) {
      return sleep_until(host_.calendar.now() + kBetweenBursts);
    }
    if (!stream.channel) {
      open(stream, {message_->destination, source_->path().sl});
    }
    const std::uint32_t bytes = std::min(message_->bytes, FlowChannel::kLargestWrite);
    message_->bytes -= bytes;
    stream.buffered += bytes;
    buffered_ += bytes;
    burst += bytes;
    bytes_written_ += bytes;
    const Picoseconds offered_at = message_->bytes == 0 ? offered_at_ : kNever;
    stream.is_in_message = offered_at == kNever;
    host_.calendar.report([&stream, bytes, offered_at](Picoseconds /*time*/) {
      MessageLedger::written(stream.account, bytes, offered_at);
    });
    stream.channel->send(bytes, message_->bytes > 0);
    if (message_->bytes == 0) {
      message_.reset();
    }
  }
}

void SocketSender::Stream::opened() {
  sender.host_.calendar.report(
      [this, lid = destination, port = channel->local_port()](Picoseconds /*time*/) {
        sender.ledger_.open(account, {lid, port});
      });
  is_opening = false;
  --sender.opening_;
  sender.pump();
}

void SocketSender::Stream::acknowledged(std::uint32_t bytes) {
  buffered -= bytes;
  sender.buffered_ -= bytes;
  sender.pump();
}

void SocketSender::Stream::failed() {
  has_failed = true;
  sim::Calendar& calendar = sender.host_.calendar;
  calendar.at<&Stream::forget>(calendar.now() + kFlowRetryTime, this);
}

// What it held is lost, and the next message connects again.
void SocketSender::Stream::forget() {
  channel.reset();
  sender.host_.calendar.report([this](Picoseconds /*time*/) { sender.ledger_.close(account); });
  if (std::exchange(is_in_message, false) && sender.stream_ == this) {
    sender.offered_at_ = kNever;
  }
  sender.opening_ -= std::exchange(is_opening, false) ? 1 : 0;
  acknowledged(buffered);
}

}  // namespace verbena::platform
