#pragma once

#include <cstdint>
#include <set>
#include <unordered_map>

#include "verbena/rtl_models/link/port.hpp"
#include "verbena/rtl_models/nic/host_interface.hpp"

namespace verbena::chip {

// Decides which of the flows' packets the host gets, and when.
class ReceiveEngine {
 public:
  explicit ReceiveEngine(const HostBus& bus) : bus_(bus) {}

  void set_sink(PayloadSink& sink) { sink_ = &sink; }
  void attach(Lid group) { groups_.insert(group); }
  // The sink and the groups are the host's, and stay.
  void reset() { expected_psn_.clear(); }

  const HostBus& bus() const { return bus_; }
  // When bytes that are ready at `time` will have crossed it.
  Picoseconds book_bus(Picoseconds time, std::uint32_t bytes);

  void prefetch(sim::PrefetchStep step, TrafficTag tag) const {
    if (sink_ != nullptr && step == 0) {
      sim::prefetch(sink_);
    } else if (sink_ != nullptr && step == 1) {
      sink_->prefetch(tag);
    }
  }

  bool is_addressed(const sim::Packet& packet, const link::Port& port) const;
  // For UC and UD.
  bool accepts(const sim::Packet& packet);
  // When the payload will be in the host.
  Picoseconds take(const sim::Packet& packet);
  void complete(const sim::Packet& packet, const link::Port& port, Picoseconds time);

 private:
  bool in_sequence(const sim::Packet& packet);

  PayloadSink* sink_ = nullptr;
  HostBus bus_;
  Picoseconds bus_free_at_;
  std::set<Lid> groups_;
  // The next PSN, by source LID and QP. An entry lives only in the middle of a UC message.
  std::unordered_map<std::uint64_t, std::uint32_t> expected_psn_;
};

}  // namespace verbena::chip
