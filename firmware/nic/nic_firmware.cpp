#include "verbena/firmware/nic/nic_firmware.hpp"

#include "verbena/firmware/nic/command_queue.hpp"
#include "verbena/firmware/nic/connection_events.hpp"
#include "verbena/firmware/nic/offload_request.hpp"

namespace verbena::firmware {

// Out of line, so that the vtable is made here, without RTTI, as its base's is.
NicFirmware::~NicFirmware() = default;

void NicFirmware::boot() {
  NodeFirmware::boot();
  auto enabled = hal().read<regs::node::InterruptEnable>();
  enabled.offload = true;
  hal().write(enabled);
}

void NicFirmware::serve_offload() {
  using regs::offload::Kind;
  const auto inbox = hal().read<regs::offload::Inbox>();
  if (Kind{inbox.kind} == Kind::kRequest) {
    OffloadRequest(hal(), inbox.number).serve();
  } else if (Kind{inbox.kind} != Kind::kNothing) {
    report_connection_event(hal(), inbox);
  }
}

wire::MadStatus NicFirmware::handle_command(const SmpRequest& request) {
  return request.is_set() && command::is_command(request.attribute())
             ? CommandQueue(hal(), ports()).handle(request.mad)
             : NodeFirmware::handle_command(request);
}

}  // namespace verbena::firmware
