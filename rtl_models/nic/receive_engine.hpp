#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <unordered_map>

#include "verbena/rtl_models/link/port.hpp"
#include "verbena/rtl_models/nic/host_interface.hpp"

namespace verbena::chip {

// Decides which data packets the host gets, and when.
class ReceiveEngine {
 public:
  explicit ReceiveEngine(const HostBus& bus) : bus_(bus) {}

  void set_sink(PayloadSink& sink) { sink_ = &sink; }
  void attach(Lid group) { groups_.insert(group); }
  // The sink and the groups are the host's, and stay.
  void reset() { expected_psn_.clear(); }

  // When the payload will be in the host, or nothing if the packet is to be dropped.
  std::optional<Picoseconds> accept(const sim::Packet& packet, const link::Port& port);
  void complete(const sim::Packet& packet, const link::Port& port, Picoseconds time);

 private:
  bool in_sequence(const sim::Packet& packet);

  HostBus bus_;
  Picoseconds bus_free_at_;
  PayloadSink* sink_ = nullptr;
  std::set<Lid> groups_;
  // The next PSN, by source LID and QP. An entry lives only in the middle of a UC message.
  std::unordered_map<std::uint64_t, std::uint32_t> expected_psn_;
};

}  // namespace verbena::chip
