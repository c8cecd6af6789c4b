#include "verbena/firmware/agents/node_firmware.hpp"

#include <algorithm>

#include "verbena/firmware/agents/directed_route.hpp"

namespace verbena::firmware {

using namespace wire;

void NodeFirmware::boot() {
  ports_.boot();
  hal_.write(regs::node::InterruptEnable{
      .mad = true, .link = true, .identity = true, .bad_pkey = true, .function_reset = true});
}

void NodeFirmware::interrupt() {
  const auto causes = hal_.read<regs::node::InterruptStatus>();
  if (causes.function_reset) {
    forget_driver();
  }
  if (causes.link && ports_.serve_link_events()) {
    port_states_changed();
  }
  if (causes.identity) {
    ports_.serve_identity_events();
    identity_changed();
  }
  if (causes.bad_pkey) {
    traps_.bad_pkey();
  }
  if (causes.offload) {
    serve_offload();
  }
  if (causes.pacing) {
    serve_limiter();
  }
  serve_mailbox();
  catch_up();
}

void NodeFirmware::timer_expired() {
  catch_up();
}

void NodeFirmware::raise_trap(PortNumber end_port, const OwnTrap& trap) {
  VERBENA_ASSERT(ports_.exists(raw(end_port)) && ports_.is_end_port(end_port));
  traps_.raise_own(end_port, trap);
  timer_.start(std::min(timer_.due(), hal_.now()));
}

void NodeFirmware::catch_up() {
  send_port_events();
  const Picoseconds next_link_change = subnet_agent_.change_due_link();
  timer_.start(std::min(next_link_change, traps_.send_due()));
}

// One MAD an interrupt, so that each is timed by itself.
void NodeFirmware::serve_mailbox() {
  MadDescriptor descriptor;
  if (!mailbox_.receive(descriptor)) {
    return;
  }
  if (descriptor.command) {
    obey(descriptor);
  } else if (!ports_.exists(raw(descriptor.port))) {
    hal_.log("discarded a MAD for port", raw(descriptor.port));
  } else if (route(descriptor, descriptor.from_host)) {
    deliver(descriptor);
  }
}

void NodeFirmware::unclaimed(const MadDescriptor& descriptor) {
  mailbox_.hand_to_host(descriptor, ports_.end_port_of(descriptor.port));
}

MadStatus NodeFirmware::handle_smp(const SmpRequest& request) {
  return subnet_agent_.handle(request);
}

MadStatus NodeFirmware::handle_congestion(const CongestionRequest& request) {
  return congestion_agent_.handle(request);
}

bool NodeFirmware::route(MadDescriptor& descriptor, bool starts_here) {
  NextHop hop{.kind = starts_here ? NextHop::Kind::kToLid : NextHop::Kind::kHere,
              .lid = descriptor.peer.lid};
  if (mad::kClass.get(descriptor.mad) == MadClass::kDirectedRoute) {
    hop = advance_directed_route(descriptor, starts_here, ports_.is_switch());
  }
  if (hop.kind == NextHop::Kind::kOutOfPort && ports_.exists(raw(hop.port))) {
    mailbox_.send(descriptor.mad, MadAddress{}, hop.port);
  } else if (hop.kind == NextHop::Kind::kToLid) {
    MadAddress to = descriptor.peer;
    to.lid = hop.lid;
    mailbox_.send(descriptor.mad, to, ports_.end_port_of(descriptor.port));
  } else if (hop.kind != NextHop::Kind::kHere) {
    hal_.log("discarded an SMP with a bad directed route on port", raw(descriptor.port));
  }
  return hop.kind == NextHop::Kind::kHere;
}

void NodeFirmware::deliver(MadDescriptor& descriptor) {
  const Mad& request = descriptor.mad;
  const MadClass mad_class = mad::kClass.get(request);
  const Method method = mad::kMethod.get(request);
  const bool is_smp = is_subnet_management(mad_class);
  const bool is_congestion = mad_class == MadClass::kCongestion;
  const bool has_agent = is_smp || is_congestion || mad_class == MadClass::kPerformance;
  if (is_smp != (descriptor.peer.qp == kSubnetManagementQp)) {
    hal_.log("discarded a MAD that came on the wrong QP for class", raw(mad_class));
  } else if (is_smp && method == Method::kTrapRepress) {
    traps_.repress(request);
  } else if (!has_agent || (method != Method::kGet && method != Method::kSet)) {
    unclaimed(descriptor);
  } else if (mad::kBaseVersion.get(request) != 1 ||
             mad::kClassVersion.get(request) != (is_congestion ? congestion::kClassVersion : 1U)) {
    respond(descriptor, MadStatus::kBadVersion);
  } else if (is_smp) {
    answer_smp(descriptor);
  } else if (!is_congestion) {
    respond(descriptor, PerformanceAgent(hal_, ports_).handle(descriptor.mad, descriptor.port));
  } else if (congestion_agent_.admits(request)) {
    respond(descriptor, handle_congestion({descriptor.mad, ports_.end_port_of(descriptor.port)}));
  }
}

void NodeFirmware::answer_smp(MadDescriptor& descriptor) {
  const SmpRequest request{descriptor.mad, descriptor.port};
  const MKey::Verdict verdict =
      ports_.end_settings(descriptor.port).m_key.check(descriptor.mad, hal_.now());
  if (verdict == MKey::Verdict::kViolation) {
    return traps_.bad_m_key(descriptor);
  }
  if (request.attribute() == sm_info::kId) {
    return unclaimed(descriptor);
  }
  const MadStatus status = handle_smp(request);
  if (verdict == MKey::Verdict::kAllowButHideKey && request.attribute() == port_info::kId) {
    port_info::kMKey.set(request.data(), 0);
  }
  respond(descriptor, status);
}

void NodeFirmware::respond(MadDescriptor& descriptor, MadStatus status) {
  mad::kMethod.set(descriptor.mad, Method::kGetResponse);
  mad::kStatus.set(descriptor.mad, status);
  smp::kReturning.set(descriptor.mad, mad::kClass.get(descriptor.mad) == MadClass::kDirectedRoute);
  if (route(descriptor, true)) {
    unclaimed(descriptor);
  }
}

}  // namespace verbena::firmware
