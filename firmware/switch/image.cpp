#include "verbena/firmware/hal/image.hpp"

#include "verbena/firmware/switch/switch_firmware.hpp"

VERBENA_FIRMWARE(verbena::firmware::SwitchFirmware)
