#include "verbena/host/driver/driver.hpp"

#include "verbena/host/driver/cm/manager.hpp"
#include "verbena/host/driver/offload/socket.hpp"

namespace verbena::driver {

void Driver::mad_arrived(PortNumber port, const wire::Mad& mad, const wire::MadAddress& from) {
  // Even a host where nothing has run must refuse a connection.
  if (wire::mad::kClass.get(mad) == wire::MadClass::kCommunication) {
    cm::Manager::of(*this);
  }
  mads.receive(port, mad, from);
}

void Driver::command_arrived(PortNumber port, const wire::Mad& mad) {
  if (wire::mad::kClass.get(mad) == wire::MadClass::kPerformance) {
    counters.answer_arrived(port, mad);
  } else if (command::is_command(wire::mad::kAttribute.get(mad))) {
    verbs.command_arrived(mad);
  } else {
    state.command_arrived(port, mad);
  }
}

void Driver::chip_was_reset() {
  verbs.chip_was_reset();
  state.chip_was_reset();
  counters.chip_was_reset();
  if (offload) {
    offload->chip_was_reset();
  }
}

}  // namespace verbena::driver
