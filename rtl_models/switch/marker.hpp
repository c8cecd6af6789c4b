#pragma once

#include <array>
#include <deque>
#include <random>
#include <vector>

#include "verbena/firmware/regs/marking.hpp"
#include "verbena/rtl_models/link/port.hpp"

namespace verbena::chip {

// The marking block: it tells a root of congestion from a victim, and marks packets as they leave.
class Marker {
 public:
  // `buffer` is one VL's at one input.
  Marker(unsigned port_count, Blocks buffer) : buffer_(buffer), outputs_(port_count + 1) {}

  // The packet has left its queue and paid its credits.
  void packet_leaving(link::Port& port, sim::Packet& packet, Picoseconds now);

  bool read_registers(std::uint32_t offset, wire::Bytes data) const;
  bool write_registers(std::uint32_t offset, wire::ConstBytes data);

  void write(regs::marking::LogClear);
  regs::marking::LogPorts read(regs::marking::LogPorts, unsigned word) const;
  regs::marking::LogPath read(regs::marking::LogPath, unsigned age) const;
  regs::marking::LogTime read(regs::marking::LogTime, unsigned age) const;
  regs::marking::Output read(regs::marking::Output, unsigned port) const;
  void write(regs::marking::Output setting, unsigned port);

 private:
  struct Output {
    regs::marking::Output setting;
    blocks::VlMask marking = 0;
    // By VL: the blocks still to leave that waited for credits, and not for the wire.
    std::array<std::uint32_t, kMaxDataVls> stalled{};
  };

  struct Event {
    regs::marking::LogPath path;
    regs::marking::LogTime time;
  };

  bool has_stalled(const link::Port& port, const sim::Packet& packet);
  void set_fecn(PortNumber port, sim::Packet& packet, Picoseconds now);

  Blocks buffer_;
  regs::marking::Storage registers_;
  std::vector<Output> outputs_;
  std::array<std::uint32_t, regs::marking::LogPorts::kCount> log_ports_{};
  std::deque<Event> log_;  // the newest first
  // Every nth packet would fall in step with the round robin, and always hit the same input.
  std::minstd_rand dice_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must repeat
};

}  // namespace verbena::chip
