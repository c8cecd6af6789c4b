#include "verbena/rtl_models/nic/send_engine.hpp"

#include <algorithm>

#include "verbena/rtl_models/nic/congestion/pacer.hpp"

namespace verbena::chip {
namespace {

using wire::Opcode;

// A transient, link-local group; the rest of a flow's group's GID is its LID.
constexpr std::uint64_t kGroupPrefix = 0xFF12'0000'0000'0000;

Opcode opcode_for(Transport transport, bool first, bool last) {
  if (transport == Transport::kUd) {
    return Opcode::kUdSendOnly;
  }
  if (first) {
    return last ? Opcode::kUcSendOnly : Opcode::kUcSendFirst;
  }
  return last ? Opcode::kUcSendLast : Opcode::kUcSendMiddle;
}

}  // namespace

void SendEngine::add_queue(link::Port& port, const SendQueueSetup& setup, WorkSource& source) {
  const auto input = static_cast<std::uint16_t>(queues_.size() + 1);
  queues_.push_back(std::make_unique<Queue>(Queue{port, source, setup, input}));
  // Later fetches overlap with sending, so only the first shows the bus's latency.
  context_.calendar.at<&SendEngine::restart>(context_.calendar.now() + bus_.latency, this,
                                             queues_.back().get());
}

std::uint16_t SendEngine::reserve_inputs(unsigned count) {
  const auto first = static_cast<std::uint16_t>(queues_.size() + 1);
  queues_.resize(queues_.size() + count);
  return first;
}

void SendEngine::packet_gone(const sim::Packet& packet, Picoseconds end) {
  advance(*queues_[packet.input - 1], end);
}

// A refused packet takes its time too, or a queue whose packets are all refused would spin.
void SendEngine::packet_refused(const sim::Packet& packet) {
  Queue* queue = queues_[packet.input - 1].get();
  context_.calendar.at<&SendEngine::restart>(
      context_.calendar.now() + queue->port.time_on_wire(packet.bytes), this, queue);
}

void SendEngine::port_activated(const link::Port& port) {
  for (const auto& queue : queues_) {
    if (queue && queue->paused && &queue->port == &port) {
      queue->paused = false;
      fetch(queue.get());
    }
  }
}

void SendEngine::restart(Queue* queue) {
  advance(*queue, context_.calendar.now());
}

void SendEngine::advance(Queue& queue, Picoseconds previous_end) {
  if (queue.bytes_left == 0) {
    const std::optional<SendRequest> request = queue.source.next_message(previous_end);
    if (!request) {
      return;
    }
    queue.destination = request->destination;
    queue.source.choose_path(queue.destination, queue.setup);
    queue.bytes_left = queue.message_bytes = request->bytes;
    if (request->posted_at > context_.calendar.now()) {
      return context_.calendar.at<&SendEngine::fetch>(request->posted_at, this, &queue);
    }
  }
  fetch(&queue);
}

Picoseconds SendEngine::book_bus(std::uint32_t bytes) {
  if (!bus_.rate) {
    return {};
  }
  // The cycle of slack keeps rounding to clock edges from slowing the bus.
  const Picoseconds start = std::max(bus_free_at_, context_.calendar.now() - sim::kCycle);
  bus_free_at_ = start + bus_.rate->time_for(bytes);
  return start;
}

bool SendEngine::ask_pacer(const link::Port& port, sim::Packet& packet,
                           const std::function<void(sim::Packet&)>& release) {
  return pacer_->hold(port, packet, release);
}

void SendEngine::fetch(Queue* queue) {
  if (bus_.rate) {
    const Picoseconds start = book_bus(std::min(queue->bytes_left, bytes_of(queue->setup.mtu)));
    if (start > context_.calendar.now()) {
      return context_.calendar.at<&SendEngine::stage>(start, this, queue);
    }
  }
  stage(queue);
}

void SendEngine::stage(Queue* queue) {
  if (queue->port.state() != PortState::kActive) {
    queue->paused = true;
    return;
  }
  const SendQueueSetup& setup = queue->setup;
  const std::uint32_t size = std::min(queue->bytes_left, bytes_of(setup.mtu));
  const bool first = queue->bytes_left == queue->message_bytes;
  queue->bytes_left -= size;

  sim::Packet& packet = context_.packets.take();
  packet.staged = true;
  packet.input = queue->input;
  packet.dlid = queue->destination;
  packet.slid = queue->port.registers().address.lid;
  packet.sl = setup.sl;
  packet.pkey = queue->port.pkey_at(setup.pkey_index);
  packet.global = is_multicast(packet.dlid);
  if (packet.global) {
    packet.sgid = {kDefaultSubnetPrefix, queue->port.registers().port_guid.value};
    packet.dgid = {kGroupPrefix, Guid{raw(packet.dlid)}};
  }
  packet.tag = setup.tag;
  packet.opcode = opcode_for(setup.transport, first, queue->bytes_left == 0);
  // Each queue has a peer QP of its own, so that messages from one host do not interleave.
  packet.source_qp = Qpn{raw(kTrafficQp) + queue->input - 1U};
  packet.destination_qp = packet.global ? kMulticastQp : packet.source_qp;
  packet.qkey = kTrafficQKey;
  packet.psn = queue->psn++ & wire::bth::kPsnMask;
  packet.set_payload_size(size);
  const auto send = [queue](sim::Packet& ready) { queue->port.send(ready, PortNumber{}); };
  if (!hold(queue->port, packet, send)) {
    send(packet);
  }
}

}  // namespace verbena::chip
