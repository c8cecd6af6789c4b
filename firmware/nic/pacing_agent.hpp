#pragma once

#include "verbena/firmware/agents/congestion_agent.hpp"

namespace verbena::firmware {

// What CACongestionSetting says of one SL.
struct SlSetting {
  Picoseconds timer;
  std::uint32_t increase = 0;
  std::uint32_t trigger = 0;
  std::uint32_t minimum = 0;
};

// The congestion attributes of one port of a NIC. They lie in the pacing block, so it has no state.
class PacingAgent {
 public:
  PacingAgent(hal::Hal& hal, PortNumber port) : hal_(hal), port_(port) {}

  wire::MadStatus adapter_setting(const CongestionRequest& request);
  wire::MadStatus control_table(const CongestionRequest& request);
  wire::MadStatus event_log(const CongestionRequest& request);

  // For a rate algorithm.
  SlSetting setting_of(Sl sl);
  std::uint32_t last_index();
  std::uint16_t table_entry(std::uint32_t index);
  void log_event(Sl sl, Lid remote);

 private:
  std::uint32_t address(unsigned offset) const;
  void restart();

  hal::Hal& hal_;
  PortNumber port_;
};

}  // namespace verbena::firmware
