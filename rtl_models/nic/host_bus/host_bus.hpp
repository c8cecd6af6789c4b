#pragma once

#include <algorithm>
#include <optional>

#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::chip {

// A host that may be slow to take in what arrives.
class HostSink {
 public:
  // When the host will have taken these bytes, if they are offered at `time`. Calls are in order.
  virtual Picoseconds take(Picoseconds time, std::uint32_t bytes) = 0;

 protected:
  ~HostSink() = default;
};

// The time that payload takes between the NIC and its host's memory. All of the NIC's senders and
// receivers share it, whether or not they move real bytes.
class HostBus {
 public:
  struct Straps {
    std::optional<BitRate> rate;  // of payload, each way; none is no limit
    Picoseconds latency;          // one way
  };

  HostBus(const sim::Calendar& calendar, const Straps& straps)
      : calendar_(calendar), straps_(straps) {}

  Picoseconds latency() const { return straps_.latency; }
  bool has_rate() const { return straps_.rate.has_value(); }
  void set_sink(HostSink& sink) { sink_ = &sink; }

  // When a packet with this payload may start. It may lie in the past.
  Picoseconds book_read(std::uint32_t bytes) {
    if (!straps_.rate) {
      return {};
    }
    // The cycle of slack keeps rounding to clock edges from slowing the bus.
    const Picoseconds start = std::max(reads_free_at_, calendar_.now() - sim::kCycle);
    reads_free_at_ = start + straps_.rate->time_for(bytes);
    return start;
  }

  // When bytes that are ready at `time` will have left the NIC.
  Picoseconds book_write(Picoseconds time, std::uint32_t bytes) {
    if (straps_.rate) {
      time = writes_free_at_ = std::max(writes_free_at_, time) + straps_.rate->time_for(bytes);
    }
    return time;
  }

  // The same for a queue pair's payload, which a slow host holds up too.
  Picoseconds book_placement(Picoseconds time, std::uint32_t bytes) {
    time = book_write(time, bytes);
    return sink_ != nullptr ? sink_->take(time, bytes) : time;
  }

 private:
  const sim::Calendar& calendar_;
  Straps straps_;
  HostSink* sink_ = nullptr;
  Picoseconds reads_free_at_;
  Picoseconds writes_free_at_;
};

}  // namespace verbena::chip
