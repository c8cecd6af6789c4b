#pragma once

#include <array>

#include "verbena/firmware/agents/congestion_agent.hpp"

namespace verbena::firmware {

// A switch's congestion attributes, and the driver of its marking block.
class MarkingAgent {
 public:
  MarkingAgent(hal::Hal& hal, const Ports& ports) : hal_(hal), ports_(ports) {}

  wire::MadStatus switch_setting(const CongestionRequest& request);
  wire::MadStatus port_setting(const CongestionRequest& request);
  wire::MadStatus event_log(const CongestionRequest& request);

 private:
  void keep(wire::ConstBytes wanted);
  void program_ports();

  hal::Hal& hal_;
  const Ports& ports_;
  std::array<std::uint8_t, wire::congestion::switch_setting::kBytes> setting_{};
};

}  // namespace verbena::firmware
