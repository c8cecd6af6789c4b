#pragma once

#include <array>

#include "verbena/firmware/agents/node_firmware.hpp"
#include "verbena/firmware/nic/limiter.hpp"

namespace verbena::firmware {

// An adapter or a router: each of its ports is an end port.
class NicFirmware : public NodeFirmware {
 public:
  static constexpr NodeType kChip = NodeType::kAdapter;

  explicit NicFirmware(hal::Hal& hal) : NodeFirmware(hal, port_settings_, end_port_settings_) {}
  virtual ~NicFirmware();

  void boot() override;

 protected:
  wire::MadStatus handle_command(const SmpRequest& request) override;
  wire::MadStatus handle_congestion(const CongestionRequest& request) override;
  void serve_offload() override;
  void serve_limiter() override;

  // Sets the rate of one path. Override it to try an algorithm of your own.
  virtual void decide_rate(const RateEvent& event, Limiter& limiter);

 private:
  std::array<PortSettings, kMaxAdapterPorts + 1> port_settings_;
  std::array<EndPortSettings, kMaxAdapterPorts> end_port_settings_;
};

}  // namespace verbena::firmware
