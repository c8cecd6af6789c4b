#include "verbena/host/driver/rmpp.hpp"

#include <algorithm>
#include <utility>

namespace verbena::driver {
namespace {

using namespace wire;

// Small enough that a few transfers at once fit a chip's mailbox.
constexpr std::uint32_t kWindow = 32;
constexpr std::uint32_t kSegmentPayload = kMadBytes - rmpp::kPayloadOffset;
constexpr std::uint32_t kUnknownResponseTime = 31;

// Of the headers that each segment repeats; 0 for a class without RMPP.
std::uint32_t header_bytes(MadClass mad_class) {
  constexpr MadClass kDeviceManagement{0x06};
  constexpr MadClass kDeviceAdministration{0x10};
  constexpr MadClass kBootInformation{0x12};
  if (mad_class == MadClass::kSubnetAdministration) {
    return 56;
  }
  if (mad_class == kDeviceManagement || mad_class == kDeviceAdministration ||
      mad_class == kBootInformation) {
    return 64;
  }
  return class_has_oui(mad_class) ? 40 : 0;
}

Mad with_rmpp_header(ConstBytes headers, rmpp::Type type) {
  Mad packet{};
  std::copy_n(headers.begin(),
              std::min<std::size_t>(header_bytes(mad::kClass.get(headers)), headers.size()),
              packet.begin());
  std::fill(&packet[mad::kHeaderBytes], &packet[rmpp::kPayloadOffset], 0);
  rmpp::kVersion.set(packet, 1);
  rmpp::kType.set(packet, type);
  rmpp::kResponseTime.set(packet, kUnknownResponseTime);
  rmpp::kActive.set(packet, true);
  return packet;
}

Mad reply_to(const Mad& cause, rmpp::Type type) {
  Mad reply = with_rmpp_header(cause, type);
  mad::kMethod.set(reply, static_cast<Method>(raw(mad::kMethod.get(cause)) ^ 0x80));
  return reply;
}

}  // namespace

bool class_has_rmpp(MadClass mad_class) {
  return header_bytes(mad_class) != 0;
}

bool class_has_oui(MadClass mad_class) {
  return raw(mad_class) >= 0x30 && raw(mad_class) <= 0x4F;
}

Mad rmpp_abort(const Mad& cause, RmppStatus status) {
  Mad reply = reply_to(cause, rmpp::Type::kAbort);
  rmpp::kStatus.set(reply, raw(status));
  return reply;
}

RmppSender::RmppSender(std::size_t message_bytes, MadClass mad_class)
    : header_bytes_(header_bytes(mad_class)) {
  const std::size_t data = std::max<std::size_t>(message_bytes, header_bytes_ + 1) - header_bytes_;
  segments_ = static_cast<std::uint32_t>((data - 1) / (kMadBytes - header_bytes_) + 1);
}

std::optional<Mad> RmppSender::next_segment(ConstBytes message) {
  if (sent_ >= std::min(window_end_, segments_)) {
    return std::nullopt;
  }
  const std::size_t room = kMadBytes - header_bytes_;
  const ConstBytes data = message.subspan(std::min<std::size_t>(header_bytes_, message.size()));
  const ConstBytes rest = data.subspan(sent_ * room);
  Mad segment = with_rmpp_header(message, rmpp::Type::kData);
  std::copy_n(rest.begin(), std::min(rest.size(), room), &segment[header_bytes_]);

  // The first segment counts the whole payload, and the last its own.
  const auto padding = static_cast<std::uint32_t>(segments_ * room - data.size());
  rmpp::kSegment.set(segment, ++sent_);
  rmpp::kFirst.set(segment, sent_ == 1);
  rmpp::kLast.set(segment, sent_ == segments_);
  if (sent_ == 1 || sent_ == segments_) {
    rmpp::kPayloadBytes.set(segment, (sent_ == 1 ? segments_ : 1) * kSegmentPayload - padding);
  }
  return segment;
}

RmppStatus RmppSender::take_ack(const Mad& ack) {
  const std::uint32_t segment = rmpp::kSegment.get(ack);
  const std::uint32_t window_end = rmpp::kWindowEnd.get(ack);
  if (window_end < segment) {
    return RmppStatus::kWindowTooSmall;
  }
  if (segment > std::min(segments_, window_end_)) {
    return RmppStatus::kSegmentTooBig;
  }
  acked_ = std::max(acked_, segment);
  sent_ = std::max(sent_, acked_);
  window_end_ = std::max(window_end_, window_end);
  return RmppStatus::kOk;
}

RmppReceiver::Outcome RmppReceiver::take_segment(const Mad& segment) {
  const std::uint32_t number = rmpp::kSegment.get(segment);
  if (rmpp::kFirst.get(segment) != (number == 1)) {
    return {rmpp_abort(segment, RmppStatus::kBadSegment)};
  }
  if (complete_ || number <= acked_) {
    return {acknowledge(segment)};  // the sender has missed an ACK
  }
  if (number != received_ + 1) {
    return {};
  }
  if (message_.size() + kMadBytes > kMaxRmppBytes) {
    return {rmpp_abort(segment, RmppStatus::kNoResources)};
  }
  const std::uint32_t headers = header_bytes(mad::kClass.get(segment));
  complete_ = rmpp::kLast.get(segment);
  const std::uint32_t payload =
      complete_ ? std::min(rmpp::kPayloadBytes.get(segment), kSegmentPayload) : kSegmentPayload;
  message_.insert(message_.end(), segment.begin() + (++received_ == 1 ? 0 : headers),
                  segment.begin() + std::max(headers, rmpp::kPayloadOffset + payload));
  if (complete_) {
    return {acknowledge(segment), std::exchange(message_, {})};
  }
  if (received_ < window_end_) {
    return {};
  }
  window_end_ += kWindow;
  return {acknowledge(segment)};
}

Mad RmppReceiver::acknowledge(const Mad& segment) {
  Mad ack = reply_to(segment, rmpp::Type::kAck);
  rmpp::kSegment.set(ack, acked_ = received_);
  rmpp::kWindowEnd.set(ack, window_end_);
  return ack;
}

}  // namespace verbena::driver
