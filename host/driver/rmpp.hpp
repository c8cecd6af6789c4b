#pragma once

#include <optional>
#include <vector>

#include "verbena/firmware/wire/mad.hpp"

// The reliable multi-packet protocol, which carries a message of any length in MADs. A message is
// the headers that every segment repeats, followed by all the data.
namespace verbena::driver {

using MadMessage = std::vector<std::uint8_t>;

inline constexpr std::size_t kMaxRmppBytes = std::size_t{32} << 20;

bool class_has_rmpp(wire::MadClass mad_class);
bool class_has_oui(wire::MadClass mad_class);

enum class RmppStatus : std::uint8_t {
  kOk = 0,
  kNoResources = 1,
  kBadSegment = 120,
  kBadType = 121,
  kWindowTooSmall = 122,
  kSegmentTooBig = 123,
  kBadVersion = 125
};

// Tells the sender of `cause` that its transfer is over.
wire::Mad rmpp_abort(const wire::Mad& cause, RmppStatus status);

class RmppSender {
 public:
  explicit RmppSender(std::size_t message_bytes, wire::MadClass mad_class);

  // Nothing once the window is used up.
  std::optional<wire::Mad> next_segment(wire::ConstBytes message);
  RmppStatus take_ack(const wire::Mad& ack);
  // Goes back to the first segment without an ACK.
  void rewind() { sent_ = acked_; }

  std::uint32_t acked() const { return acked_; }
  bool done() const { return acked_ == segments_; }

 private:
  std::uint32_t header_bytes_;
  std::uint32_t segments_;
  std::uint32_t sent_ = 0;
  std::uint32_t acked_ = 0;
  std::uint32_t window_end_ = 1;
};

class RmppReceiver {
 public:
  struct Outcome {
    std::optional<wire::Mad> reply;  // an ACK or an ABORT
    std::optional<MadMessage> message;
  };

  // Segments out of order are dropped, and come again.
  Outcome take_segment(const wire::Mad& segment);
  bool complete() const { return complete_; }

 private:
  wire::Mad acknowledge(const wire::Mad& segment);

  MadMessage message_;
  std::uint32_t received_ = 0;
  std::uint32_t acked_ = 0;
  std::uint32_t window_end_ = 1;
  bool complete_ = false;
};

}  // namespace verbena::driver
