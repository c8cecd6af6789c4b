#include "verbena/host/rsocket/rings.hpp"

#include <algorithm>
#include <limits>

namespace verbena::rsocket {

ReceiveRing::ReceiveRing(std::span<const std::uint8_t> memory, std::uint16_t credits)
    : memory_(memory), credits_(credits), published_(first_piece()), piece_ends_{published_} {}

std::optional<Extent> ReceiveRing::publish(std::uint32_t sgl_size) {
  // Each piece costs a message, so a huge SGL must not grind the buffer to dust.
  constexpr std::size_t kMinPiece = 256;
  const std::size_t size = memory_.size();
  const std::size_t piece = std::max((size + sgl_size - 1) / sgl_size, kMinPiece);
  const std::size_t offset = published_ % size;
  const std::size_t bytes = std::min(piece - offset % piece, size - offset);
  if (piece_ends_.size() >= sgl_size || published_ + bytes > consumed_ + size) {
    return std::nullopt;
  }
  published_ += bytes;
  piece_ends_.push_back(published_);
  return Extent{offset, bytes};
}

bool ReceiveRing::owes_credits() const {
  return static_cast<std::uint16_t>(messages_read_ - read_at_grant_) >= credits_ / 2;
}

std::uint16_t ReceiveRing::grant_credits() {
  read_at_grant_ = messages_read_;
  return static_cast<std::uint16_t>(messages_read_ + credits_);
}

bool ReceiveRing::arrive(std::uint64_t bytes) {
  if (bytes > published_ - arrived_ || message_ends_.size() >= credits_) {
    return false;
  }
  arrived_ += bytes;
  message_ends_.push_back(arrived_);
  retire();
  return true;
}

std::size_t ReceiveRing::peek(std::span<std::uint8_t> buffer) const {
  const std::size_t bytes = std::min(buffer.size(), readable());
  const auto tail = memory_.subspan(consumed_ % memory_.size());
  const std::size_t before_wrap = std::min(bytes, tail.size());
  std::copy_n(tail.data(), before_wrap, buffer.data());
  std::copy_n(memory_.data(), bytes - before_wrap, buffer.data() + before_wrap);
  return bytes;
}

void ReceiveRing::consume(std::size_t bytes) {
  consumed_ += bytes;
  retire();
}

void ReceiveRing::retire() {
  while (!message_ends_.empty() && message_ends_.front() <= consumed_) {
    message_ends_.pop_front();
    ++messages_read_;
  }
  while (!piece_ends_.empty() && piece_ends_.front() <= arrived_) {
    piece_ends_.pop_front();
  }
}

Extent SendRing::room() const {
  return {head_, std::min(size_ - used_, size_ - head_)};
}

void SendRing::take(std::size_t bytes) {
  head_ = (head_ + bytes) % size_;
  used_ += bytes;
}

void SendRing::release(std::size_t bytes) {
  used_ -= bytes;
  if (used_ == 0) {
    head_ = 0;  // so that the next transfer is not split by the wrap
  }
}

SendWindow::SendWindow(const Greeting& peer, std::uint32_t sgl_size)
    : sgl_size_(sgl_size),
      joins_neighbours_(peer.encoding == Encoding::kExtended),
      limit_(peer.credits) {
  if (peer.first_buffer.length != 0) {
    buffers_.push_back(peer.first_buffer);
  }
}

bool SendWindow::add(const Sge& buffer) {
  if (buffers_.size() >= sgl_size_ || buffer.length == 0) {
    return false;
  }
  if (joins_neighbours_ && !buffers_.empty()) {
    Sge& last = buffers_.back();
    if (last.key == buffer.key && last.address + last.length == buffer.address &&
        buffer.length <= std::numeric_limits<std::uint32_t>::max() - last.length) {
      last.length += buffer.length;
      return true;
    }
  }
  buffers_.push_back(buffer);
  return true;
}

void SendWindow::advance(std::uint32_t bytes) {
  ++sent_;
  Sge& front = buffers_.front();
  front.address += bytes;
  front.length -= bytes;
  if (front.length == 0) {
    buffers_.pop_front();
  }
}

}  // namespace verbena::rsocket
