#pragma once

#include <array>

#include "verbena/firmware/agents/node_firmware.hpp"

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
  void serve_offload() override;

 private:
  std::array<PortSettings, kMaxAdapterPorts + 1> port_settings_;
  std::array<EndPortSettings, kMaxAdapterPorts> end_port_settings_;
};

}  // namespace verbena::firmware
