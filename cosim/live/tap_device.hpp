#pragma once

#include <optional>
#include <vector>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/firmware/wire/field.hpp"

namespace verbena::live {

// Linux's end of a host's Ethernet uplink. It never waits.
class TapDevice {
 public:
  // Makes the device if there is none of that name. Throws InputError.
  explicit TapDevice(const formats::TapSettings& settings);
  ~TapDevice();
  TapDevice(const TapDevice&) = delete;
  TapDevice& operator=(const TapDevice&) = delete;

  int descriptor() const { return descriptor_; }
  // The frame lasts until the next call. Throws InputError if the device has been deleted.
  std::optional<wire::ConstBytes> receive();
  // While the interface is down, the frame is lost.
  void send(wire::ConstBytes frame) const;

 private:
  const formats::TapSettings& settings_;
  std::vector<std::uint8_t> frame_;
  int descriptor_;
};

}  // namespace verbena::live
