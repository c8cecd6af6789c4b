#pragma once

#include "verbena/cosim/workload/flow_ends.hpp"
#include "verbena/rtl_models/nic/nic_chip.hpp"

namespace verbena::platform {

// One host's part in a flow over RC, UC or UD. It posts each message to its NIC's light contexts
// when that is due, but not before the message before it has gone out.
class ChannelSender final : private chip::ChannelObserver {
 public:
  ChannelSender(chip::NicChip& nic, sim::Calendar& calendar, const chip::ChannelSetup& setup,
                FlowSource& source);

  std::uint64_t messages_sent() const { return sent_; }
  std::uint64_t messages_failed() const { return failed_; }
  std::uint64_t messages_posted() const { return posted_; }

 private:
  // Messages that may wait for their ACKs. A fabric's buffers hold far fewer, so this limits only a
  // sender whose packets are being lost.
  static constexpr std::uint32_t kSendQueueDepth = 16'384;

  void message_issued(std::uint64_t id, Picoseconds end) override;
  void message_sent(std::uint64_t id, WorkStatus status) override;
  void start() { draw_message(calendar_.now()); }
  void draw_message(Picoseconds previous_end);
  void post();

  sim::Calendar& calendar_;
  FlowSource& source_;
  chip::MessageChannel& channel_;
  Picoseconds bus_delay_;  // from a message's posting until the NIC can send it
  Lid destination_{};
  bool is_datagram_;
  bool is_blocked_ = false;       // by a full send queue
  std::uint32_t bytes_left_ = 0;  // of the message that was drawn
  std::uint64_t posted_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t failed_ = 0;
};

}  // namespace verbena::platform
