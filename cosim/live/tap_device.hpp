#pragma once

#include <optional>
#include <vector>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/firmware/wire/field.hpp"

namespace verbena::live {

// The Linux TAP device at the far end of a host's Ethernet uplink. No call blocks.
class TapDevice {
 public:
  // Opens the device, creating it if it does not exist. Throws InputError.
  explicit TapDevice(const formats::TapSettings& settings);
  ~TapDevice();
  TapDevice(const TapDevice&) = delete;
  TapDevice& operator=(const TapDevice&) = delete;

  int descriptor() const { return descriptor_; }
  // The next frame, if any; it is valid until the next call. Throws InputError if the device has
  // been deleted.
  std::optional<wire::ConstBytes> receive();
  // While the interface is down, the frame is lost.
  void send(wire::ConstBytes frame) const;

 private:
  const formats::TapSettings& settings_;
  std::vector<std::uint8_t> frame_;
  int descriptor_;
};

}  // namespace verbena::live
