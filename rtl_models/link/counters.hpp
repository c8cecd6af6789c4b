#pragma once

#include <array>
#include <memory>

#include "verbena/firmware/regs/port.hpp"
#include "verbena/rtl_models/link/drop_reason.hpp"
#include "verbena/rtl_models/sim/packet.hpp"

namespace verbena::link {

class Port;

// A port's counters for performance management. The data path adds only to running totals, which
// are registers of their own and never go back. A counter is its total plus an offset, modulo 2^64:
// clearing it, and counting a rare event, move the offset.
class Counters {
 public:
  explicit Counters(Port& port) : port_(port) {}

  std::uint64_t get(PortCounter which) const;
  void set(PortCounter which, std::uint64_t value) { add(which, value - get(which)); }
  // For the counters that have no running total.
  void add(PortCounter which, std::uint64_t events = 1);

  void count_sent(const sim::Packet& packet);
  void count_received(const sim::Packet& packet);
  // Counts a discard under `detail`, and under the wider counter that includes it.
  DropReason count_discard(const sim::Packet& packet, PortCounter detail);

  // From LRH to VCRC. A reset clears neither.
  std::uint64_t bytes_sent() const;
  std::uint64_t packets_marked() const;

 private:
  std::uint64_t running_total(PortCounter which) const;

  Port& port_;
  std::unique_ptr<std::array<std::uint64_t, kPortCounters>> offsets_;  // made on first use
};

}  // namespace verbena::link
