#include "verbena/firmware/agents/node_firmware.hpp"

#include "verbena/firmware/agents/directed_route.hpp"

namespace verbena::firmware {

using namespace wire;

void NodeFirmware::boot() {
  ports_.boot();
  hal_.write(regs::node::InterruptEnable{.mad = true, .link = true});
}

void NodeFirmware::interrupt() {
  if (hal_.read<regs::node::InterruptStatus>().link && ports_.serve_link_events()) {
    port_states_changed();
  }
  serve_mailbox();
  send_port_events();
}

// One MAD an interrupt, so that each is timed by itself.
void NodeFirmware::serve_mailbox() {
  Envelope envelope;
  if (!mailbox_.receive(envelope)) {
    return;
  }
  if (envelope.command) {
    obey(envelope);
  } else if (!ports_.exists(raw(envelope.port))) {
    hal_.log("discarded a MAD for port", raw(envelope.port));
  } else if (route(envelope, envelope.from_host)) {
    deliver(envelope);
  }
}

void NodeFirmware::unclaimed(const Envelope& envelope) {
  mailbox_.hand_to_host(envelope, ports_.end_port_of(envelope.port));
}

MadStatus NodeFirmware::handle_smp(const SmpRequest& request) {
  return subnet_agent_.handle(request);
}

bool NodeFirmware::route(Envelope& envelope, bool starts_here) {
  NextHop hop{.kind = starts_here ? NextHop::Kind::kToLid : NextHop::Kind::kHere,
              .lid = envelope.peer.lid};
  if (mad::kClass.get(envelope.mad) == MadClass::kDirectedRoute) {
    hop = advance_directed_route(envelope, starts_here, ports_.is_switch());
  }
  if (hop.kind == NextHop::Kind::kOutOfPort && ports_.exists(raw(hop.port))) {
    mailbox_.send(envelope.mad, MadAddress{}, hop.port);
  } else if (hop.kind == NextHop::Kind::kToLid) {
    MadAddress to = envelope.peer;
    to.lid = hop.lid;
    mailbox_.send(envelope.mad, to, ports_.end_port_of(envelope.port));
  } else if (hop.kind != NextHop::Kind::kHere) {
    hal_.log("discarded an SMP with a bad directed route on port", raw(envelope.port));
  }
  return hop.kind == NextHop::Kind::kHere;
}

void NodeFirmware::deliver(Envelope& envelope) {
  const Mad& request = envelope.mad;
  const Method method = mad::kMethod.get(request);
  const bool is_smp = is_subnet_management(mad::kClass.get(request));
  if (is_smp != (envelope.peer.qp == kSubnetManagementQp)) {
    hal_.log("discarded a MAD that came on the wrong QP for class", raw(mad::kClass.get(request)));
  } else if (!is_smp || (method != Method::kGet && method != Method::kSet) ||
             mad::kAttribute.get(request) == sm_info::kId) {
    unclaimed(envelope);
  } else if (mad::kBaseVersion.get(request) != 1 || mad::kClassVersion.get(request) != 1) {
    respond(envelope, MadStatus::kBadVersion);
  } else {
    respond(envelope, handle_smp({envelope.mad, envelope.port}));
    subnet_agent_.after_response();
  }
}

void NodeFirmware::respond(Envelope& envelope, MadStatus status) {
  mad::kMethod.set(envelope.mad, Method::kGetResponse);
  mad::kStatus.set(envelope.mad, status);
  smp::kReturning.set(envelope.mad, mad::kClass.get(envelope.mad) == MadClass::kDirectedRoute);
  if (route(envelope, true)) {
    unclaimed(envelope);
  }
}

}  // namespace verbena::firmware
