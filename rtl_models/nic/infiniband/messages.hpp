#pragma once

#include <cstdint>
#include <optional>

#include "verbena/firmware/wire/verbs.hpp"
#include "verbena/firmware/wire/work_request.hpp"

// How a simulated workload meets the NIC: it posts messages to any peer, without connection set-up,
// and hears when each was sent and received. Its payloads are zeros.
namespace verbena::chip {

struct Message {
  std::uint64_t id = 0;  // for the ChannelObserver
  Lid destination{};
  std::uint32_t bytes = 0;  // over UD, at most the MTU
  // Over RC, all messages of a channel to one destination must have the same of these three.
  Sl sl{};
  Mtu mtu = Mtu::k2048;
  std::uint8_t pkey_index = 0;
  std::optional<std::uint32_t> immediate;  // reaches the receiver
  Picoseconds offered_at;                  // when it arrived at the sender; only a label
};

struct ChannelSetup {
  PortNumber port{1};
  QpType type = QpType::kRc;
  std::uint8_t ack_timeout = kFlowAckTimeout;
  // Over RC: asks for an ACK on every nth packet, and has none coalesced. 0 is as programs do.
  std::uint32_t ack_every = 0;
  TrafficTag tag = kNoTag;
};

// The sender's side. Both may post messages.
class ChannelObserver {
 public:
  // A message's last packet has gone out for the first time, and ends at `end`. A sender that posts
  // its next message now keeps the wire busy. A message that fails before that is reported too.
  virtual void message_issued(std::uint64_t id, Picoseconds end) = 0;
  // Over RC the message has been acknowledged or has failed; otherwise it has left the NIC.
  virtual void message_sent(std::uint64_t id, WorkStatus status) = 0;

 protected:
  ~ChannelObserver() = default;
};

// One sender's messages. Over RC those to different peers go side by side, and those to one peer in
// order. Over UC and UD they all go in order. They wait while the port is not Active.
class MessageChannel {
 public:
  virtual void post(const Message& message) = 0;

 protected:
  ~MessageChannel() = default;
};

// One packet's payload, now in the host's memory.
struct Delivery {
  TrafficTag tag{};
  std::uint32_t bytes = 0;
  std::uint32_t wire_bytes = 0;        // with the headers
  std::optional<Picoseconds> latency;  // first byte out of the sender to last byte into the NIC
  Picoseconds began;                   // one packet time on the wire before it `ended`
  Picoseconds ended;
};

struct ReceivedMessage {
  TrafficTag tag{};
  Lid source{};
  std::uint32_t bytes = 0;
  std::optional<std::uint32_t> immediate;
  Picoseconds latency;  // since its `offered_at`
};

// The receiver's side, for all channels of all peers. Each byte is reported once.
class MessageReceiver {
 public:
  virtual void packet_delivered(const Delivery& delivery) = 0;
  virtual void message_received(const ReceivedMessage& message) = 0;

 protected:
  ~MessageReceiver() = default;
};

}  // namespace verbena::chip
