#include "my_nic.hpp"

#include <algorithm>

using namespace verbena;

MyNic::MyNic(const sc_core::sc_module_name& name, chip::LinkLayer& links, Guid guid)
    : sc_module(name), function("function", *this, links.port_count(), guid), links_(links) {
  links_.claim_host_channel();
  SC_THREAD(run);
  sensitive << function.written() << links_.host_channel_changed() << links_.packet_arrived();
}

void MyNic::reset() {
  links_.reset_host_channel();
  engine_.reset();
  verbs_command_.reset();
  commands_in_firmware_ = 0;
}

// One step at a time, each of which takes as long as its DMA.
void MyNic::run() {
  for (;;) {
    const bool worked = serve_firmware() || serve_verbs_command() ||
                        serve_queue(Queue::kCommandToNic) || serve_queue(Queue::kQp0ToNic) ||
                        serve_queue(Queue::kQp1ToNic) || engine_.step();
    if (function.deliver() || worked) {
      function.wait_for_dma();
    } else {
      wait();
    }
  }
}

bool MyNic::serve_firmware() {
  const std::optional<chip::MadDescriptor> sent = links_.from_firmware();
  if (!sent) {
    return false;
  }
  const wire::MadAddress& from = sent->peer;
  if (sent->command && wire::mad::kMethod.get(sent->mad) == wire::Method::kGetResponse) {
    --commands_in_firmware_;
  }
  function.post(sent->command                    ? Queue::kCommandToHost
                : from.qp == kSubnetManagementQp ? Queue::kQp0ToHost
                                                 : Queue::kQp1ToHost,
                {{0, 0, sent->port, from.lid, from.qp, from.pkey_index, from.sl, from.path_bits},
                 {sent->mad.begin(), sent->mad.end()}});
  return true;
}

bool MyNic::serve_queue(Queue queue) {
  const bool is_command = queue == Queue::kCommandToNic;
  if (!links_.firmware_has_room() || (is_command && verbs_command_)) {
    return false;
  }
  const std::optional<MyFunction::Message> message = function.fetch(queue);
  if (!message) {
    return false;
  }
  const auto& [entry, body] = *message;
  chip::MadDescriptor descriptor{
      .peer = {entry.lid, entry.qp, entry.sl, entry.pkey_index, entry.path_bits},
      .port = entry.port,
      .command = is_command};
  std::ranges::copy(body, descriptor.mad.begin());
  if (is_command && command::is_command(wire::mad::kAttribute.get(descriptor.mad))) {
    verbs_command_ = descriptor;
  } else if (body.size() == wire::kMadBytes && links_.to_firmware(descriptor)) {
    commands_in_firmware_ += is_command ? 1 : 0;
  } else {
    function.report(entries::Error::kBadEntry, raw(queue));
  }
  return true;
}

bool MyNic::serve_verbs_command() {
  if (!verbs_command_ || commands_in_firmware_ > 0) {
    return false;
  }
  wire::Mad& mad = verbs_command_->mad;
  const bool done = engine_.obey(mad);
  wire::mad::kMethod.set(mad, wire::Method::kGetResponse);
  wire::mad::kStatus.set(mad, done ? wire::MadStatus::kOk : wire::MadStatus::kInvalidValue);
  function.post(Queue::kCommandToHost, {{.port = verbs_command_->port}, {mad.begin(), mad.end()}});
  if (!done) {
    function.report(entries::Error::kRefusedCommand, raw(wire::mad::kAttribute.get(mad)));
  }
  verbs_command_.reset();
  return true;
}
