#pragma once

#include <cstdint>
#include <optional>

#include "verbena/firmware/wire/link.hpp"
#include "verbena/firmware/wire/work_request.hpp"

// How a host's traffic applications and its sink meet the NIC.
namespace verbena::chip {

struct HostBus {
  std::optional<BitRate> rate;  // of payload, each way; none is no limit
  Picoseconds latency;
};

struct SendQueueSetup {
  PortNumber port{};
  Transport transport = Transport::kUc;
  Sl sl{};
  Mtu mtu = Mtu::k2048;
  TrafficTag tag{};
  std::uint8_t ack_timeout = kFlowAckTimeout;
  std::uint8_t pkey_index = 0;
};

class WorkSource {
 public:
  // The next message, or none if there will be no more. The one before ends at `previous_end`.
  virtual std::optional<SendRequest> next_message(Picoseconds previous_end) = 0;
  // Sets the SL, the MTU and the P_Key of what goes to `destination`, if its path has its own.
  virtual void choose_path(Lid /*destination*/, SendQueueSetup& /*setup*/) const {}

 protected:
  ~WorkSource() = default;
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

class PayloadSink {
 public:
  // When the host will have taken these bytes, if they are offered at `time`. Calls are in order.
  virtual Picoseconds take(Picoseconds time, std::uint32_t bytes) = 0;
  virtual void delivered(const Delivery& delivery) = 0;
  // Such a delivery is likely soon.
  virtual void prefetch(TrafficTag /*tag*/) const {}

 protected:
  ~PayloadSink() = default;
};

// Scenario flows need no connection set-up. Send queue n uses this queue pair plus n, at both ends.
inline constexpr Qpn kTrafficQp{2};
inline constexpr std::uint32_t kTrafficQKey = 0x1111'1111;

}  // namespace verbena::chip
