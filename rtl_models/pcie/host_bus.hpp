#pragma once

#include <algorithm>

#include "verbena/firmware/wire/pci.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::pcie {

// A host that may be slow to take in what arrives.
class HostSink {
 public:
  // When the host will have taken these bytes, if they are offered at `time`. Calls are in order.
  virtual Picoseconds take(Picoseconds time, std::uint32_t bytes) = 0;

 protected:
  ~HostSink() = default;
};

// The bytes of one DMA. Payload waits its turn for the link. Control bytes, such as a request, a
// completion or a MAD, go between the payload's TLPs: they delay the payload, but do not wait.
struct Transfer {
  // Of a work request and of a completion, as real adapters have them.
  static constexpr std::uint32_t kDescriptorBytes = 64;

  std::uint32_t payload = 0;
  std::uint32_t control = 0;
};

// The timing of the PCIe link between a chip and its host. Every engine and every flow books its
// DMA here, whether or not it moves real bytes.
//
// Latency is pipelined, and so is the caller's to wait out: a posted write lands latency() after it
// has left, and a read's data can arrive round_trip() after it was asked for.
class HostBus {
 public:
  HostBus(const sim::Calendar& calendar, const pci::BusSettings& settings);

  const pci::BusSettings& settings() const { return settings_; }
  Picoseconds latency() const { return settings_.latency; }
  Picoseconds round_trip() const { return settings_.latency * 2 + settings_.memory_latency; }
  // From the arrival of a queue pair's doorbell until its request is in the NIC.
  Picoseconds request_delay() const {
    return settings_.doorbell_carries_request ? Picoseconds{} : round_trip();
  }
  // From a host's posting of a request until the request's first data can arrive: the doorbell, the
  // fetch of the request, and the fetch of its data.
  Picoseconds post_to_data() const { return latency() + request_delay() + round_trip(); }
  // If not, every transfer ends as it starts.
  bool is_limited() const { return is_limited_; }
  void set_sink(HostSink& sink) { sink_ = &sink; }

  // Books a DMA read whose data can arrive from `earliest`, which is not in the future. Returns
  // when its last byte is in the NIC. That may be in the past, as the NIC fetches ahead.
  Picoseconds book_read(Picoseconds earliest, Transfer transfer) {
    return is_limited_ ? limit_read(earliest, transfer) : earliest;
  }

  // Books a DMA write of bytes that are ready at `time`. Returns when they will have left the NIC.
  Picoseconds book_write(Picoseconds time, Transfer transfer) {
    return is_limited_ ? limit_write(time, transfer) : time;
  }

  // The same for a queue pair's payload, which a slow host holds up too.
  Picoseconds book_placement(Picoseconds time, Transfer transfer) {
    time = book_write(time, transfer);
    return sink_ != nullptr ? sink_->take(time, transfer.payload) : time;
  }

  // When a write that is posted now lands, behind all payload that has been booked.
  Picoseconds landing_time() const { return std::max(calendar_.now(), up_free_at_) + latency(); }

 private:
  Picoseconds limit_read(Picoseconds earliest, Transfer transfer);
  Picoseconds limit_write(Picoseconds time, Transfer transfer);
  Picoseconds time_on_link(std::uint32_t bytes) const;
  Picoseconds time_for(Transfer transfer) const;
  std::uint32_t read_requests(std::uint32_t bytes) const;

  bool is_limited_;
  HostSink* sink_ = nullptr;
  const sim::Calendar& calendar_;
  Picoseconds down_free_at_;
  Picoseconds up_free_at_;
  Picoseconds tags_free_at_;
  Picoseconds tag_time_;  // how long a read request holds its tag, over the number of tags
  double picoseconds_a_byte_ = 0;
  pci::BusSettings settings_;
};

}  // namespace verbena::pcie
