#pragma once

#include <span>

#include "verbena/firmware/agents/ports.hpp"
#include "verbena/firmware/wire/performance.hpp"

namespace verbena::firmware {

// Reads and clears the ports' counters. Hardware holds them all, so it has no state.
class PerformanceAgent {
 public:
  PerformanceAgent(hal::Hal& hal, const Ports& ports) : hal_(hal), ports_(ports) {}

  // Turns the data of a Get or Set into that of its response.
  wire::MadStatus handle(wire::Mad& mad, PortNumber arrival_port);

 private:
  // Both ends are included.
  struct PortRange {
    unsigned first;
    unsigned last;
  };

  PortRange ports_selected(PortNumber selected, PortNumber arrival_port) const;
  wire::MadStatus class_port_info(wire::Mad& mad) const;
  wire::MadStatus counters(wire::Mad& mad, PortNumber arrival_port,
                           std::span<const wire::performance::CounterField> fields);
  wire::MadStatus lane_counters(wire::Mad& mad, PortNumber arrival_port,
                                const wire::performance::LaneAttribute& attribute);
  std::uint32_t read_lane(PortNumber port, wire::performance::LaneCounter counter, unsigned lane);

  hal::Hal& hal_;
  const Ports& ports_;
};

}  // namespace verbena::firmware
