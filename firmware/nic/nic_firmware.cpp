#include "verbena/firmware/nic/nic_firmware.hpp"

#include "verbena/firmware/nic/command_queue.hpp"
#include "verbena/firmware/nic/connection_events.hpp"
#include "verbena/firmware/nic/offload_request.hpp"
#include "verbena/firmware/nic/rate_algorithms.hpp"

namespace verbena::firmware {

// Out of line, so that the vtable is made here, without RTTI, as its base's is.
NicFirmware::~NicFirmware() = default;

void NicFirmware::boot() {
  NodeFirmware::boot();
  auto enabled = hal().read<regs::node::InterruptEnable>();
  enabled.offload = true;
  enabled.pacing = true;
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

void NicFirmware::serve_limiter() {
  RateEvent event;
  Limiter limiter;
  if (take_limiter(hal(), event, limiter)) {
    decide_rate(event, limiter);
    commit_limiter(hal(), limiter);
  }
}

void NicFirmware::decide_rate(const RateEvent& event, Limiter& limiter) {
  if (event.receiver_driven) {
    follow_receiver(event, limiter);
  } else {
    follow_table(PacingAgent(hal(), event.port), event, limiter);
  }
}

wire::MadStatus NicFirmware::handle_congestion(const CongestionRequest& request) {
  PacingAgent agent(hal(), request.end_port);
  switch (request.attribute()) {
    case wire::congestion::adapter_setting::kId:
      return agent.adapter_setting(request);
    case wire::congestion::control_table::kId:
      return agent.control_table(request);
    case wire::congestion::event_log::kId:
      return agent.event_log(request);
    default:
      return NodeFirmware::handle_congestion(request);
  }
}

wire::MadStatus NicFirmware::handle_command(const SmpRequest& request) {
  return request.is_set() && command::is_command(request.attribute())
             ? CommandQueue(hal(), ports()).handle(request.mad)
             : NodeFirmware::handle_command(request);
}

}  // namespace verbena::firmware
