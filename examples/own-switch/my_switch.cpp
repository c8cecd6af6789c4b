#include "my_switch.hpp"

#include <vector>

#include "verbena/rtl_models/sim/kernel_time.hpp"

using namespace verbena;
using sim::Packet;

namespace {

constexpr Picoseconds kLookupTime = nanoseconds(50);

}  // namespace

MySwitch::MySwitch(const sc_core::sc_module_name& name, chip::LinkLayer& links)
    : sc_module(name), links_(links) {
  SC_METHOD(receive);
  sensitive << links_.packet_arrived();
  SC_METHOD(forward);
  sensitive << pipeline_.get_event();
}

void MySwitch::receive() {
  while (Packet* packet = links_.receive()) {
    pipeline_.notify(*packet, sim::to_sc_time(kLookupTime));
  }
}

// A packet holds its input's credits until it has left, so the output queues need no limit.
void MySwitch::forward() {
  while (Packet* packet = pipeline_.get_next_transaction()) {
    is_multicast(packet->dlid) ? multicast(*packet) : unicast(*packet);
  }
}

void MySwitch::unicast(Packet& packet) {
  const PortNumber output = agent_.output_for(packet.dlid);
  if (output == kManagementPort || raw(output) > links_.port_count() ||
      output == chip::LinkLayer::input_of(packet)) {
    links_.drop(packet);
  } else {
    links_.send(output, packet);
  }
}

// Our agent leaves the multicast table to the link layer.
void MySwitch::multicast(Packet& packet) {
  std::vector<PortNumber> outputs = links_.outputs_for(packet);
  if (outputs.empty()) {
    return links_.drop(packet);
  }
  for (; outputs.size() > 1; outputs.pop_back()) {
    links_.send(outputs.back(), links_.copy(packet));
  }
  links_.send(outputs.front(), packet);
}
