#include "verbena/firmware/nic/nic_firmware.hpp"

namespace verbena::firmware {

// Out of line, so that the vtable is made here, without RTTI, as its base's is.
NicFirmware::~NicFirmware() = default;

}  // namespace verbena::firmware
