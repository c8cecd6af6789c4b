// The commands of the host's driver, and the events that it is sent.

#include "verbena/firmware/agents/node_firmware.hpp"
#include "verbena/firmware/wire/host_commands.hpp"

namespace verbena::firmware {

using namespace wire;

void NodeFirmware::obey(MadDescriptor& command) {
  const SmpRequest request{command.mad, command.port};
  MadStatus status = MadStatus::kUnsupportedMethod;
  if (!ports_.exists(raw(command.port))) {
    status = MadStatus::kInvalidValue;
  } else if (mad::kClass.get(command.mad) == MadClass::kPerformance) {
    status = PerformanceAgent(hal_, ports_).handle(command.mad, command.port);
  } else if (request.is_set() || mad::kMethod.get(command.mad) == Method::kGet) {
    status = handle_command(request);
  }
  mad::kMethod.set(command.mad, Method::kGetResponse);
  mad::kStatus.set(command.mad, status);
  mailbox_.hand_to_host(command, command.port);
}

MadStatus NodeFirmware::handle_command(const SmpRequest& request) {
  if (request.attribute() == node_description::kId && request.is_set()) {
    return set_description(request);
  }
  return request.attribute() == driver_state::kId ? driver_state(request) : handle_smp(request);
}

MadStatus NodeFirmware::driver_state(const SmpRequest& request) {
  if (!request.is_set()) {
    return MadStatus::kUnsupportedAttribute;
  }
  set_driver_state(ports_.end_port_of(request.arrival_port),
                   driver_state::kWantsEvents.get(request.data()),
                   driver_state::kIsSm.get(request.data()));
  return MadStatus::kOk;
}

void NodeFirmware::set_driver_state(PortNumber port, bool wants_events, bool is_sm) {
  EndPortSettings& settings = ports_.end_settings(port);
  settings.wants_events = wants_events;
  if (is_sm != settings.is_sm) {
    settings.is_sm = is_sm;
    ports_.note_change(port);
    report_local_changes(port, false);
  }
}

// Only the host may do this. The subnet management agent refuses the same Set from a link.
MadStatus NodeFirmware::set_description(const SmpRequest& request) {
  hal_.write_bytes(regs::node::Description::kPlace.address(), request.data());
  report_local_changes(ports_.end_port_of(request.arrival_port), true);
  return MadStatus::kOk;
}

void NodeFirmware::report_local_changes(PortNumber port, bool of_description) {
  std::array<std::uint8_t, smp::kDataBytes> info{};
  subnet_agent_.get_port_info(port, info);
  traps_.local_changes(port, info, of_description);
}

// A function reset leaves the links and what the subnet manager has set alone.
void NodeFirmware::forget_driver() {
  for (unsigned number = ports_.is_switch() ? 0 : 1; ports_.exists(number); ++number) {
    if (const auto port = static_cast<PortNumber>(number); ports_.is_end_port(port)) {
      set_driver_state(port, false, false);
    }
  }
  hal_.write(regs::node::FunctionResetDone{});
}

void NodeFirmware::send_port_events() {
  while (const auto change = ports_.take_change()) {
    MadDescriptor event{.mad = new_smp(Method::kSend, port_event::kId), .command = true};
    port_event::kClientReregister.set(smp::data(event.mad), change->reregister);
    mailbox_.hand_to_host(event, change->port);
  }
}

}  // namespace verbena::firmware
