#pragma once

#include <array>

#include "verbena/firmware/agents/node_firmware.hpp"
#include "verbena/firmware/switch/marking_agent.hpp"

namespace verbena::firmware {

// Adds the switch's attributes: SwitchInfo, the forwarding tables, adaptive routing and marking.
class SwitchFirmware : public NodeFirmware {
 public:
  static constexpr NodeType kChip = NodeType::kSwitch;

  explicit SwitchFirmware(hal::Hal& hal) : NodeFirmware(hal, port_settings_, port0_settings_) {}
  virtual ~SwitchFirmware() = default;

 protected:
  wire::MadStatus handle_smp(const SmpRequest& request) override;
  wire::MadStatus handle_congestion(const CongestionRequest& request) override;
  void port_states_changed() override;
  void identity_changed() override { port_state_change_ = true; }

 private:
  wire::MadStatus switch_info(const SmpRequest& request);
  wire::MadStatus linear_table(const SmpRequest& request);
  wire::MadStatus multicast_table(const SmpRequest& request);

  std::array<PortSettings, kMaxPorts + 1> port_settings_;
  std::array<EndPortSettings, 1> port0_settings_;
  MarkingAgent marking_agent_{hal(), ports()};
  std::uint32_t life_time_ = 0;
  bool port_state_change_ = false;
};

}  // namespace verbena::firmware
