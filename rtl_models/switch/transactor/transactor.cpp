#include "verbena/rtl_models/switch/transactor/transactor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "verbena/rtl_models/sim/serialize.hpp"

namespace verbena::datapath {
namespace {

using sim::kCycle;
using sim::Packet;

// A MAC takes a flit this long before its wire needs it, so that a short flit loses no time.
constexpr Picoseconds kGearbox = kCycle * 4;

PacketBytes bytes_without_vcrc(const Packet& packet) {
  std::vector<std::uint8_t> bytes = sim::serialize(packet);
  bytes.resize(bytes.size() - wire::kVcrcBytes);
  return std::make_shared<const std::vector<std::uint8_t>>(std::move(bytes));
}

wire::ConstBytes flit_at(const PacketBytes& bytes, std::size_t offset) {
  return wire::ConstBytes(*bytes).subspan(offset, std::min(kFlitBytes, bytes->size() - offset));
}

Picoseconds time_on_wire(const link::Port& port, std::size_t bytes) {
  return port.time_on_wire(static_cast<std::uint32_t>(bytes));
}

}  // namespace

Transactor::Transactor(sim::Context& context, rtl::Core& core, Owner& owner,
                       std::span<link::Port> ports, const link::InputStraps& straps)
    : context_(context),
      core_(core),
      owner_(owner),
      straps_(straps),
      registers_(core,
                 [this](const std::function<void()>& sample) {
                   start_clock();
                   run_cycle(sample);
                 }),
      held_(ports) {
  for (link::Port& port : ports) {
    port.egress().hand_over_to(macs_.emplace_back(*this, port));
  }
  power_cycle();
}

void Transactor::power_cycle() {
  std::vector<Packet*> lost = held_.take_all();
  for (Mac& mac : macs_) {
    for (const Arrival& arrival : std::exchange(mac.arrivals, {})) {
      lost.push_back(arrival.packet);
    }
    lost.push_back(std::exchange(mac.departure, {}).for_port0);
  }
  for (const Arrival& arrival : std::exchange(waiting_at_port0_, {})) {
    lost.push_back(arrival.packet);
  }
  std::erase(lost, nullptr);
  for (Packet* packet : lost) {
    owner_.packet_lost(*packet);
  }
  receiving_ = repeat_flow_ = 0;
  blocks_at_port0_ = 0;
  core_.power_on([this] {
    pins_.set_straps(static_cast<unsigned>(macs_.size() - 1), straps_.buffer.per_vl,
                     straps_.buffer.shared);
    pins_.set_link(0, true, kCycle);
  });
}

// The RTL must see a link go down even if it is up again by the next edge.
void Transactor::link_changed(link::Port& port) {
  pins_.set_link(raw(port.number()), port.link_up(), time_on_wire(port, kFlitBytes));
  start_clock();
  run_cycle({});
}

// Arrivals

void Transactor::expect(const sim::LinkFrame& frame, Picoseconds head) {
  Mac& mac = macs_[raw(frame.port)];
  const link::ReceiveTiming& timing = mac.port.ingress().timing();
  if (frame.kind == sim::LinkFrame::Kind::kPacket) {
    context_.calendar.arrival_at<&Mac::packet_head_arrived>(timing.phy_end(head, head),
                                                            timing.input, &mac, frame.packet);
  } else if (raw(frame.flow_control.vl) < kMaxDataVls) {
    context_.calendar.arrival_at<&Mac::flow_control_arrived>(
        timing.phy_end(head, head + frame.duration), timing.input, &mac, frame.flow_control);
  }
}

void Transactor::Mac::packet_head_arrived(Packet* packet) {
  packet->input = raw(port.number());
  if (!port.link_up()) {
    return transactor_.owner_.packet_lost(*packet);
  }
  transactor_.queue(*this, {packet, bytes_without_vcrc(*packet), port.calendar().now()});
}

// The port's own credit block follows the RTL's, to check it and to explain a stall.
void Transactor::Mac::flow_control_arrived(wire::FlowControl update) {
  if (port.link_up()) {
    port.credit_block()->limit_heard(update.vl, update.fccl);
    transactor_.queue(*this, {.head = port.calendar().now(), .update = update});
  }
}

void Transactor::inject(Packet& packet, PortNumber output) {
  packet.input = 0;
  Arrival arrival{.packet = &packet, .bytes = bytes_without_vcrc(packet), .route = output};
  if (packet.vl == kManagementVl) {
    return queue(macs_.front(), std::move(arrival));
  }
  waiting_at_port0_.push_back(std::move(arrival));
  queue_from_port0();
}

void Transactor::queue_from_port0() {
  while (!waiting_at_port0_.empty()) {
    const std::uint32_t blocks = raw(blocks_for(waiting_at_port0_.front().packet->bytes));
    if (blocks_at_port0_ + blocks > raw(straps_.buffer.per_vl)) {
      return;
    }
    blocks_at_port0_ += blocks;
    queue(macs_.front(), std::move(waiting_at_port0_.front()));
    waiting_at_port0_.pop_front();
  }
}

void Transactor::queue(Mac& mac, Arrival arrival) {
  mac.arrivals.push_back(std::move(arrival));
  receiving_ |= bit_of(mac.number());
  start_clock();
}

// A flit goes in when its last byte has come.
void Transactor::give_flit(Mac& mac) {
  Arrival& arrival = mac.arrivals.front();
  if (!arrival.bytes) {
    const FlowControlBytes bytes = bytes_of(arrival.update);
    pins_.present(mac.number(), {.is_flow_control = true, .data = bytes});
  } else {
    const wire::ConstBytes data = flit_at(arrival.bytes, arrival.bytes_given);
    const std::size_t end = arrival.bytes_given + data.size();
    if (arrival.head + time_on_wire(mac.port, end) > time_) {
      return;
    }
    const bool is_first = arrival.bytes_given == 0;
    if (is_first) {
      arrival.tag = held_.add(*std::exchange(arrival.packet, nullptr), arrival.bytes);
    }
    if (mac.number() == 0) {
      pins_.set_route(arrival.route);
    }
    pins_.present(mac.number(), {false, is_first, end == arrival.bytes->size(), arrival.tag, data});
    arrival.bytes_given = end;
    if (end < arrival.bytes->size()) {
      return;
    }
  }
  mac.arrivals.pop_front();
  if (mac.arrivals.empty()) {
    receiving_ &= ~bit_of(mac.number());
  }
}

// The clock

void Transactor::start_clock() {
  time_ = std::max(time_, context_.calendar.now());
  if (!std::exchange(is_clock_running_, true)) {
    context_.calendar.at<&Transactor::clock_edge>(time_, this);
  }
}

void Transactor::clock_edge() {
  if (time_ <= context_.calendar.now()) {
    time_ = context_.calendar.now();
    run_cycle({});
  }
  const bool is_idle = pins_.is_idle() && (receiving_ | repeat_flow_) == 0;
  if (is_idle && !held_.empty()) {
    breach("idle_o is high, and a packet that went in was neither sent nor discarded");
  }
  is_clock_running_ = !is_idle && !has_breached_;
  if (is_clock_running_) {
    context_.calendar.at<&Transactor::clock_edge>(time_, this);
  }
}

void Transactor::run_cycle(const std::function<void()>& sample) {
  pins_.clear_inputs();
  for_each_in(receiving_, [this](unsigned port) { give_flit(macs_[port]); });
  pins_.set_repeat_flow(std::exchange(repeat_flow_, 0));
  PortMask ready = 0;
  for (const Mac& mac : macs_) {
    ready |= mac.wire_free_at < time_ + kGearbox ? bit_of(mac.number()) : 0;
  }
  pins_.set_ready(ready);
  core_.settle();
  if (sample) {
    sample();
  }
  read_reports();
  for_each_in(pins_.sending() & ready, [this](unsigned port) { take_flit(macs_[port]); });
  for_each_in(pins_.blocked() & ready,
              [this](unsigned port) { macs_[port].time_blocked += kCycle; });
  core_.tick();
  time_ += kCycle;
}

void Transactor::Mac::repeat_flow_control() {
  transactor_.repeat_flow_ |= bit_of(number());
  transactor_.start_clock();
}

std::span<const link::OutputLane> Transactor::Mac::lanes() {
  return transactor_.held_.lanes(number());
}

// What becomes of each packet

void Transactor::read_reports() {
  const PortMask all_ports = bit_of(static_cast<unsigned>(macs_.size())) - 1;
  const auto discard = [this](unsigned port, Packet& packet, std::uint64_t reason) {
    if (reason < raw(Reason::kNotArmed) || reason > raw(Reason::kOutboundPkey)) {
      breach(fmt::format("port {} gave {} as its reason for dropping a packet", port, reason));
      return owner_.packet_lost(packet);
    }
    owner_.packet_discarded(macs_[port].port, packet, static_cast<Reason>(reason));
  };
  pins_.for_each_refused([&](unsigned port, const Report& report) {
    if (const HeldPackets::Held* held = find_reported(report.tag, "refused_o", port)) {
      Packet& packet = *held->packet;
      forget(report.tag, packet);
      discard(port, packet, report.detail);
    }
  });
  pins_.for_each_routed([&](unsigned port, const Report& report) {
    if (report.detail == 0 || (report.detail & ~all_ports) != 0) {
      breach(fmt::format("routed_ports_o of port {} is {:#x}", port, report.detail));
    } else if (HeldPackets::Held* held = find_reported(report.tag, "routed_o", port)) {
      held->outputs = report.detail;
      owner_.packet_stored(macs_[port].port, *held->packet);
    }
  });
  pins_.for_each_discard([&](unsigned port, const Report& report) {
    if (Packet* copy = take_copy(report.tag, "discard_o", port)) {
      discard(port, *copy, report.detail);
    }
  });
}

HeldPackets::Held* Transactor::find_reported(Tag tag, const char* pin, unsigned port) {
  HeldPackets::Held* held = held_.find(tag);
  if (held == nullptr || held->outputs != 0 || held->packet->input != port) {
    breach(fmt::format("{} of port {} names tag {}, which is no new packet of that input", pin,
                       port, raw(tag)));
    return nullptr;
  }
  return held;
}

// The last output gets the packet itself.
Packet* Transactor::take_copy(Tag tag, const char* pin, unsigned output) {
  HeldPackets::Held* held = held_.find(tag);
  if (held == nullptr || (held->outputs & bit_of(output)) == 0) {
    breach(fmt::format("{} of port {} names tag {}, which is not queued for that output", pin,
                       output, raw(tag)));
    return nullptr;
  }
  Packet& packet = *held->packet;
  held->outputs &= ~bit_of(output);
  if (held->outputs == 0) {
    forget(tag, packet);
    return &packet;
  }
  Packet& copy = context_.packets.take() = packet;
  owner_.packet_copied(copy);
  return &copy;
}

void Transactor::forget(Tag tag, const Packet& packet) {
  held_.remove(tag);
  if (packet.input == 0 && packet.vl != kManagementVl) {
    blocks_at_port0_ -= raw(blocks_for(packet.bytes));
    queue_from_port0();
  }
}

// Departures

void Transactor::take_flit(Mac& mac) {
  const Flit flit = pins_.sent(mac.number());
  const bool is_within_packet = mac.departure.bytes != nullptr;
  if (is_within_packet == (flit.is_flow_control || flit.is_first)) {
    return breach(fmt::format(is_within_packet
                                  ? fmt::runtime("port {} began a frame within a packet")
                                  : fmt::runtime("port {} sent a flit of no packet"),
                              mac.number()));
  }
  if (flit.is_flow_control) {
    return send_flow_control(mac, flit);
  }
  if (flit.is_first) {
    start_packet(mac, flit);
  }
  if (mac.departure.bytes) {
    check_flit(mac, flit);
  }
}

void Transactor::send_flow_control(Mac& mac, const Flit& flit) {
  if (mac.number() != 0 && mac.port.link_up()) {
    const Picoseconds start = std::max(mac.wire_free_at, time_);
    mac.wire_free_at = start + time_on_wire(mac.port, wire::flow_control::kBytes);
    mac.port.phy().send(flow_control_in(flit.data), start, mac.wire_free_at);
  }
}

void Transactor::start_packet(Mac& mac, const Flit& flit) {
  const HeldPackets::Held* held = held_.find(flit.tag);
  PacketBytes bytes = held != nullptr ? held->bytes : nullptr;
  Packet* packet = take_copy(flit.tag, "tx_tag_o", mac.number());
  if (packet == nullptr) {
    return;
  }
  mac.departure = {.bytes = std::move(bytes), .start = std::max(mac.wire_free_at, time_)};
  if (mac.number() == 0) {
    mac.departure.for_port0 = packet;
    return;
  }
  if (!mac.port.link_up()) {
    return owner_.packet_lost(*packet);
  }
  packet->vl = wire::lrh::kVl.get(flit.data);
  if (const Blocks size = blocks_for(packet->bytes); packet->vl != kManagementVl) {
    if (mac.port.credits(packet->vl) < size) {
      breach(fmt::format("port {} sent {} blocks on VL {} with {} credits", mac.number(), raw(size),
                         raw(packet->vl), raw(mac.port.credits(packet->vl))));
    }
    mac.port.credit_block()->sent(packet->vl, size);
    held_.count_sent(mac.number(), packet->vl, packet->bytes);
  }
  mac.departure.is_on_wire = true;
  const Picoseconds start = mac.departure.start;
  owner_.packet_sent(mac.port, *packet, start, start + time_on_wire(mac.port, packet->bytes));
}

void Transactor::check_flit(Mac& mac, const Flit& flit) {
  Departure& departure = mac.departure;
  const std::size_t offset = departure.bytes_taken;
  const wire::ConstBytes expected = flit_at(departure.bytes, offset);
  // A switch may change the VL, which is the upper half of byte 0.
  const std::size_t fixed = offset == 0 && ((expected[0] ^ flit.data[0]) & 0xF) == 0 ? 1 : 0;
  if (const auto differs =
          std::mismatch(expected.begin() + fixed, expected.end(), &flit.data[fixed]);
      differs.first != expected.end()) {
    breach(fmt::format("port {} changed byte {} of a packet from {:#04x} to {:#04x}", mac.number(),
                       offset + (differs.first - expected.begin()), *differs.first,
                       *differs.second));
  }
  departure.bytes_taken += expected.size();
  const bool is_whole = departure.bytes_taken == departure.bytes->size();
  if (flit.is_last != is_whole) {
    breach(fmt::format("tx_last_o of port {} is {} after {} of a packet's {} bytes", mac.number(),
                       flit.is_last ? "high" : "low", departure.bytes_taken,
                       departure.bytes->size()));
  }
  departure.is_on_wire = departure.is_on_wire && mac.port.link_up();
  if (departure.is_on_wire) {
    if (time_ > mac.wire_free_at + kCycle && offset > 0) {
      breach(fmt::format("the link of port {} ran dry after {} bytes of a packet", mac.number(),
                         offset));
    }
    mac.wire_free_at =
        departure.start +
        time_on_wire(mac.port, departure.bytes_taken + (is_whole ? wire::kVcrcBytes : 0));
  }
  if (is_whole) {
    if (Packet* packet = std::exchange(departure, {}).for_port0) {
      owner_.packet_for_port0(*packet, time_);
    }
  }
}

void Transactor::breach(const std::string& what) {
  has_breached_ = true;
  core_.breach(what);
}

}  // namespace verbena::datapath
