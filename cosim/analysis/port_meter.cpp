#include "verbena/cosim/analysis/port_meter.hpp"

#include <algorithm>

namespace verbena::platform {

using namespace regs::port;

namespace {

struct WireUse {
  std::optional<LinkRate> rate;  // that carried the most bytes, or else the latest
  Picoseconds busy;
};

// Since the port had sent `bytes_before`. Its link may have trained to other rates meanwhile.
WireUse wire_use(const link::Port& port, std::uint64_t bytes_before) {
  WireUse use;
  std::uint64_t most = 0;
  std::uint64_t end = port.counters().bytes_sent();
  for (std::size_t index = port.phy().trainings().size(); index-- > 0;) {
    const link::Phy::Training& training = port.phy().trainings()[index];
    const std::uint64_t start = std::max(training.bytes_sent_before, bytes_before);
    use.busy += port.phy().usable_rate(training.rate).time_for(end - start);
    if (!use.rate || end - start > most) {
      use.rate = training.rate;
      most = end - start;
    }
    end = start;
  }
  return use;
}

}  // namespace

PortMeter::PortMeter(Platform& platform)
    : platform_(platform), started_(platform.calendar().now()) {
  const auto& nodes = platform.topology().nodes;
  first_.reserve(2 * platform.topology().links().size());
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    for (unsigned port = 1; port <= nodes[node].port_count(); ++port) {
      if (nodes[node].ports[port].peer) {
        first_.push_back(read({NodeIndex{node}, static_cast<PortNumber>(port)}));
      }
    }
  }
}

PortMeter::Reading PortMeter::read(PortRef port) const {
  Reading reading{port,
                  platform_.peek<XmitPackets>(port).value,
                  platform_.port(port).counters().bytes_sent(),
                  platform_.peek<XmitDiscards>(port).value,
                  platform_.peek<XmitWait>(port).value,
                  platform_.port(port).counters().packets_marked()};
  for (const link::OutputLane& lane : platform_.port(port).egress().lanes()) {
    reading.vl_bytes.push_back(lane.bytes_sent);
  }
  return reading;
}

std::vector<report::PortResult> PortMeter::read(Picoseconds elapsed) const {
  const double elapsed_ns = elapsed.in_nanoseconds();
  std::vector<report::PortResult> results;
  results.reserve(first_.size());
  for (const Reading& first : first_) {
    Reading last = read(first.port);
    const auto [rate, busy] = wire_use(platform_.port(first.port), first.bytes);
    report::PortResult& result = results.emplace_back();
    result.port = first.port;
    result.rate = rate.value_or(platform_.topology().link_rate(first.port));
    result.packets = last.packets - first.packets;
    result.bytes = last.bytes - first.bytes;
    result.discards = last.discards - first.discards;
    result.marked = last.marked - first.marked;
    // Counters take a packet whole as it starts, so the last one may reach past the end.
    result.utilisation = std::min(busy.in_nanoseconds() / elapsed_ns, 1.0);
    result.stalled = std::min(static_cast<double>(last.wait_cycles - first.wait_cycles) *
                                  sim::kCycle.in_nanoseconds() / elapsed_ns,
                              1.0);
    for (std::size_t vl = 0; vl < first.vl_bytes.size(); ++vl) {
      last.vl_bytes[vl] -= first.vl_bytes[vl];
    }
    result.vl_bytes = std::move(last.vl_bytes);
  }
  return results;
}

}  // namespace verbena::platform
