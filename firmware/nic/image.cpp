#include "verbena/firmware/hal/image.hpp"

#include "verbena/firmware/nic/nic_firmware.hpp"

VERBENA_FIRMWARE(verbena::firmware::NicFirmware)
