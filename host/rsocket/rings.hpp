#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>

#include "verbena/host/rsocket/encoding.hpp"

// The bookkeeping of a stream's buffers. All that a peer claims is checked here.
namespace verbena::rsocket {

struct Extent {
  std::size_t offset = 0;
  std::size_t size = 0;
};

// The receive buffer. It is published in pieces, which the peer fills in order.
class ReceiveRing {
 public:
  // The first half counts as published: it goes in the greeting, before the peer's SGL is known.
  ReceiveRing(std::span<const std::uint8_t> memory, std::uint16_t credits);

  std::size_t first_piece() const { return memory_.size() / 2; }
  // The next piece for a peer with an SGL of that size, if it is free and an entry is too.
  std::optional<Extent> publish(std::uint32_t sgl_size);
  bool owes_credits() const;
  // The sequence number at which the peer must stop.
  std::uint16_t grant_credits();

  // False if the peer had no room or no credit for such a message.
  [[nodiscard]] bool arrive(std::uint64_t bytes);
  std::size_t readable() const { return arrived_ - consumed_; }
  std::size_t peek(std::span<std::uint8_t> buffer) const;
  void consume(std::size_t bytes);

 private:
  void retire();

  std::span<const std::uint8_t> memory_;
  std::uint16_t credits_;
  std::uint16_t messages_read_ = 0;
  std::uint16_t read_at_grant_ = 0;
  // Positions in the stream.
  std::uint64_t consumed_ = 0;
  std::uint64_t arrived_ = 0;
  std::uint64_t published_;
  std::deque<std::uint64_t> piece_ends_;
  std::deque<std::uint64_t> message_ends_;
};

// The send buffer, where bytes stay until their write completes.
class SendRing {
 public:
  explicit SendRing(std::size_t size) : size_(size) {}

  Extent room() const;
  void take(std::size_t bytes);
  void release(std::size_t bytes);

 private:
  std::size_t size_;
  std::size_t head_ = 0;
  std::size_t used_ = 0;
};

// The buffers and credits that the peer has granted.
class SendWindow {
 public:
  SendWindow() = default;
  SendWindow(const Greeting& peer, std::uint32_t sgl_size);

  // False if the SGL was full.
  [[nodiscard]] bool add(const Sge& buffer);
  void set_limit(std::uint16_t limit) { limit_ = limit; }

  bool is_open() const { return sent_ != limit_ && !buffers_.empty(); }
  const Sge& target() const { return buffers_.front(); }
  // One message has gone to target().
  void advance(std::uint32_t bytes);

 private:
  std::deque<Sge> buffers_;
  std::uint32_t sgl_size_ = 0;
  bool joins_neighbours_ = false;
  std::uint16_t sent_ = 0;
  std::uint16_t limit_ = 0;
};

}  // namespace verbena::rsocket
