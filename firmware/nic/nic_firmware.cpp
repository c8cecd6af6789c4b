#include "verbena/firmware/nic/nic_firmware.hpp"

#include "verbena/firmware/nic/command_queue.hpp"

namespace verbena::firmware {

// Out of line, so that the vtable is made here, without RTTI, as its base's is.
NicFirmware::~NicFirmware() = default;

wire::MadStatus NicFirmware::handle_command(const SmpRequest& request) {
  return request.is_set() && command::is_command(request.attribute())
             ? CommandQueue(hal(), ports()).handle(request.mad)
             : NodeFirmware::handle_command(request);
}

}  // namespace verbena::firmware
