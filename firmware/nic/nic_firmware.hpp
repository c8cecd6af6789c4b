#pragma once

#include <array>

#include "verbena/firmware/agents/node_firmware.hpp"

namespace verbena::firmware {

// Adds the NIC's host, which gets the MADs that the firmware's agents do not want.
class NicFirmware : public NodeFirmware {
 public:
  explicit NicFirmware(hal::Hal& hal) : NodeFirmware(hal, port_settings_, end_port_settings_) {}
  virtual ~NicFirmware() = default;

 protected:
  void unclaimed(const Envelope& envelope) override;

 private:
  std::array<PortSettings, kMaxAdapterPorts + 1> port_settings_;
  std::array<EndPortSettings, kMaxAdapterPorts> end_port_settings_;
};

}  // namespace verbena::firmware
