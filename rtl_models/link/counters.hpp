#pragma once

#include <array>
#include <functional>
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
  // The same from totals that are kept elsewhere, which `total_at` gives by their registers'
  // offsets.
  std::uint64_t get(PortCounter which,
                    const std::function<std::uint64_t(std::uint32_t)>& total_at) const;
  std::uint64_t total(std::uint32_t offset) const;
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
  Port& port_;
  std::unique_ptr<std::array<std::uint64_t, kPortCounters>> offsets_;  // made on first use
};

}  // namespace verbena::link
