#include "verbena/firmware/nic/nic_firmware.hpp"

namespace verbena::firmware {

void NicFirmware::unclaimed(const Envelope& envelope) {
  mailbox().hand_to_host(envelope);
}

}  // namespace verbena::firmware
