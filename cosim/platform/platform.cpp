#include "verbena/cosim/platform/platform.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "verbena/cosim/platform/partitioning.hpp"
#include "verbena/host/workload/random.hpp"
#include "verbena/rtl_models/nic/tcp/uplink/impaired_uplink.hpp"
#include "verbena/rtl_models/switch/switch_chip.hpp"
#include "verbena/rtl_models/switch/transactor/rtl_switch.hpp"

namespace verbena::platform {
namespace {

// It is part of a switch's latency, so it can be no longer. With the cable's delay it is the
// lookahead between two nodes, which must be at least a cycle.
Picoseconds phy_latency(const formats::Hardware& hardware, Picoseconds shortest_cable) {
  return std::max(std::min(hardware.phy_latency, hardware.switches.latency),
                  sim::kCycle - shortest_cable);
}

Picoseconds shortest_cable(const formats::FabricSettings& fabric) {
  Picoseconds shortest = fabric.wire_delay;
  for (const auto& [port, delay] : fabric.cable_delays) {
    shortest = std::min(shortest, delay);
  }
  return shortest;
}

chip::Straps straps_for(const formats::Node& node, const formats::Hardware& hardware, VlCount vls,
                        Picoseconds shortest_cable) {
  const Picoseconds phy = phy_latency(hardware, shortest_cable);
  chip::Straps straps{.type = node.type,
                      .guid = node.guid,
                      .system_guid = node.system_guid,
                      .vendor_id = node.vendor_id,
                      .device_id = node.device_id,
                      .description = node.description,
                      .enhanced_port0 = node.enhanced_port0,
                      .bus = hardware.nics.bus};
  for (const formats::Port& port : node.ports) {
    straps.ports.push_back({port.guid, port.rate, vls, port.lid, port.lmc, hardware.link_overhead});
  }
  if (node.is_switch()) {
    straps.input = {{hardware.switches.buffer_per_vl, hardware.switches.shared_buffer},
                    phy,
                    hardware.switches.latency};
    // Tools ask port 0 which speeds the whole switch knows.
    LinkRate& port0 = straps.ports[0].best_rate;
    for (const formats::Port& port : node.ports) {
      port0.speed = std::max(port0.speed, port.rate.speed);
    }
  } else {
    straps.input = {{hardware.nics.buffer_per_vl}, phy};
  }
  return straps;
}

link::Cabling::End end_of(PortRef port) {
  return {link::Cabling::ChipId{raw(port.node)}, port.port};
}

}  // namespace

Platform::Platform(const formats::Scenario& scenario, RtlOptions rtl)
    : scenario_(scenario),
      blocks_(scenario, context_.calendar, std::move(rtl)),
      cores_(scenario,
             [this](NodeIndex node, bool by_watchdog) {
               if (by_watchdog) {
                 chip(node).count_watchdog_reset();
               }
               reset(node);
             }),
      cabling_("cabling", context_.packets, scenario.run.serialize_frames) {
  const Picoseconds shortest = shortest_cable(scenario.fabric);
  for (const formats::Node& node : topology().nodes) {
    add_node(node, shortest);
  }
  for (const PortRef end : topology().links()) {
    cabling_.connect(end_of(end), end_of(topology()[end].peer.value()),
                     scenario.fabric.delay_of(end));
  }
}

Platform::~Platform() = default;

void Platform::add_node(const formats::Node& node, Picoseconds shortest_cable) {
  // Users' names may hold what SystemC does not allow in one.
  const std::string name = fmt::format("node{}", nodes_.size());
  const auto index = static_cast<NodeIndex>(nodes_.size());
  const formats::Hardware& hardware = scenario_.hardware_of(index);
  const chip::Straps straps = straps_for(node, hardware, scenario_.fabric.vls, shortest_cable);
  blocks::BlockFactory& blocks = blocks_.factory_for(index);
  Node& made = nodes_.emplace_back();
  // NOLINTNEXTLINE(modernize-make-unique): a calendar cannot move
  made.context.reset(new sim::Context{context_.packets, context_.calendar.for_node()});
  sim::Context& context = *made.context;
  if (const auto& tap = scenario_.offload.tap; tap && tap->host == index) {
    ethernet_ = std::make_unique<offload::EthernetUplink>(context.calendar, tap->mtu);
    keep_on_kernel_thread(index);
  }
  if (rtl::Core* datapath = blocks_.datapath_of(index)) {
    made.chip = std::make_unique<chip::RtlSwitch>(name.c_str(), context, straps, blocks, *datapath);
  } else if (node.is_switch()) {
    made.chip = std::make_unique<chip::SwitchChip>(name.c_str(), context, straps, blocks);
  } else {
    made.chip = std::make_unique<chip::NicChip>(
        name.c_str(), context, straps, blocks,
        chip::TransportStraps{hardware.nics.latency, hardware.nics.engine_rate,
                              hardware.nics.message_interval, hardware.nics.out_of_order},
        offload_straps(index));
    if (scenario_.manager.options.adaptive.mode != AdaptiveMode::kOff) {
      nic(index).count_reordering();
    }
  }
  made.root_complex = std::make_unique<RootComplex>(context.calendar, made.chip->bus());
  made.cpu = cores_.make(index, name + "_cpu", context.calendar);
  made.cpu->bus.bind(made.chip->register_socket);
  made.chip->interrupt.bind(*made.cpu);
  blocks_.add_peripherals(index, *made.chip, made.cpu->register_names(), context.calendar);
  cabling_.attach(made.chip->link_socket, node.port_count(), made.chip->ports());
}

chip::OffloadStraps Platform::offload_straps(NodeIndex node) {
  // No port has this number, so the stream is none of set_noise()'s.
  constexpr std::uint64_t kOffloadStream = 256;
  const formats::OffloadSettings& settings = scenario_.offload;
  const bool has_tap = settings.tap && settings.tap->host == node;
  traffic::Random random = traffic::Random(scenario_.run.seed).fork(raw(node)).fork(kOffloadStream);
  chip::OffloadStraps straps{.ethernet = has_tap ? ethernet_.get() : nullptr,
                             .seed = random.next()};

  const auto [loss, reorder, duplicate, delay] = settings.impairments;
  const offload::Impairments impairments{loss, reorder, duplicate, delay};
  if (impairments != offload::Impairments{} &&
      (settings.impaired.empty() || settings.impaired.contains(node))) {
    using Ways = offload::ImpairedUplink::Ways;
    straps.impair = [this, node, impairments, has_tap,
                     seed = random.next()](offload::Uplink& inner) {
      return std::make_unique<offload::ImpairedUplink>(calendar(node), inner, impairments, seed,
                                                       has_tap ? Ways::kBoth : Ways::kArriving);
    };
  }
  return straps;
}

void Platform::attach(PortRef port, sim::LinkSocket& module) {
  if (checked(port).port == kManagementPort || cabling_.peer(end_of(port))) {
    throw std::invalid_argument(topology().port_name(port) + " is not a free external port");
  }
  cabling_.connect(end_of(port), {cabling_.attach(module, 1), PortNumber{1}},
                   scenario_.fabric.wire_delay);
  keep_on_kernel_thread(port.node);
  has_modules_ = has_attached_modules_ = true;
}

void Platform::refuse_flows_at(NodeIndex node) const {
  const std::string& name = topology().nodes.at(raw(node)).name;
  for (const formats::Flow& flow : scenario_.flows) {
    if (std::ranges::count(flow.from, node) + std::ranges::count(flow.to, node) > 0) {
      throw InputError(
          flow.origin,
          fmt::format(
              "flow {} includes {}, which is your own module; list its hosts without that one",
              flow.name, name));
    }
  }
}

void Platform::plug_function(NodeIndex node, RootComplex::FunctionTarget& registers,
                             RootComplex::FunctionInitiator& dma) {
  refuse_flows_at(node);
  if (root_complex(node).is_connected()) {
    throw std::invalid_argument(topology()[node].name + " has a function of yours already");
  }
  root_complex(node).connect_module(registers, dma);
  keep_on_kernel_thread(node);
  has_modules_ = true;
}

chip::LinkLayer& Platform::replace(NodeIndex node) {
  refuse_flows_at(node);
  if (scenario_.datapath.switches.contains(node)) {
    throw InputError(scenario_.datapath.source.file.origin,
                     topology()[node].name + " is your own module, so it has no data path in RTL");
  }
  if (chip(node).has_module()) {
    throw std::invalid_argument(topology()[node].name + " has been replaced already");
  }
  chip::LinkLayer& links = chip(node).hand_over_to_module();
  for (const PortRef port : topology().ports_of({node})) {
    cabling_.choose_paths(end_of(port));
  }
  keep_on_kernel_thread(node);
  has_modules_ = true;
  return links;
}

Picoseconds Platform::next_activity_time() const {
  return has_modules_ ? context_.calendar.next_activity_time()
                      : context_.calendar.next_event_time();
}

void Platform::keep_on_kernel_thread(NodeIndex node) {
  if (is_divided_) {
    context_.calendar.scheduler().runner().keep_on_kernel_thread(calendar(node).partition());
  } else {
    on_kernel_thread_.insert(node);
  }
}

void Platform::divide(sim::ThreadOptions threads) {
  if (is_divided_) {
    return;
  }
  for (std::uint32_t index = 0; index < nodes_.size(); ++index) {
    if (const NodeIndex node{index}; blocks_.may_have_rtl(node) || cores_.runs_users_code(node)) {
      keep_on_kernel_thread(node);
    }
  }
  place_in_partitions(threads);
  is_divided_ = true;
}

void Platform::place_in_partitions(sim::ThreadOptions threads) {
  threads.nodes_wake_kernel = has_modules_ || has_agents_;
  const std::vector<Placement> placements =
      place_nodes(scenario_, threads.partitions, on_kernel_thread_);
  threads.partitions = raw(std::ranges::max(placements, {}, &Placement::partition).partition) + 1U;
  context_.calendar.scheduler().divide(threads);
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    nodes_[index].context->calendar.place(placements[index].partition, placements[index].reporter);
  }
  if (threads.partitions > 1) {
    for (const PortRef end : topology().links()) {
      cabling_.choose_paths(end_of(end));
    }
  }
}

// Firmware may keep a timer or poll for ever, so power-on cannot wait for the calendar to empty.
void Platform::power_on() {
  // After the last link is up: time for firmware to finish what that set off. A user's module has
  // as long to answer.
  constexpr Picoseconds kSettlingTime = microseconds(100);
  // Firmware may also leave a port down for good. The wait for it is bounded in simulated time, and
  // in the microseconds in which something ran, which are what costs wall time.
  constexpr Picoseconds kLongestWait = milliseconds(10'000);
  constexpr int kMostBusyMicroseconds = 1'000'000;

  place_in_partitions({});
  for (const Node& node : nodes_) {
    if (pcie::Sockets& ours = node.chip->host_sockets; !node.root_complex->is_connected()) {
      node.root_complex->connect_chip(ours.registers, ours.dma);
    }
  }
  sim::Calendar& calendar = context_.calendar;
  std::vector<PortRef> untrained;
  for (const PortRef end : topology().links()) {
    untrained.insert(untrained.end(), {end, *topology()[end].peer});
  }
  Picoseconds deadline = kLongestWait;
  Picoseconds busy_at;
  calendar.run_until(has_attached_modules_ ? kSettlingTime : Picoseconds{});
  for (int busy = 0;
       busy < kMostBusyMicroseconds && calendar.next_event_time() <= deadline && !failure();) {
    calendar.run_until(calendar.next_event_time());
    while (!untrained.empty() && port(untrained.back()).state() >= PortState::kInit) {
      untrained.pop_back();
      deadline = untrained.empty() ? calendar.now() + kSettlingTime : deadline;
    }
    if (calendar.now() >= busy_at + microseconds(1)) {
      busy_at = calendar.now();
      ++busy;
    }
  }
}

std::uint64_t Platform::instructions() const {
  std::uint64_t total = 0;
  for (const Node& node : nodes_) {
    total += node.cpu->instructions();
  }
  return total;
}

void Platform::tap(PortRef port, link::LinkTap& tap) {
  cabling_.tap(end_of(port), tap);
}

PortRef Platform::checked(PortRef port) const {
  const formats::Node& node = topology().nodes.at(raw(port.node));
  if (raw(port.port) > node.port_count() || (port.port == kManagementPort && !node.is_switch())) {
    throw std::out_of_range(fmt::format("{} has no port {}", node.name, raw(port.port)));
  }
  return port;
}

std::optional<PortRef> Platform::peer(PortRef port) const {
  const auto end = cabling_.peer(end_of(port));
  if (!end || raw(end->chip) >= nodes_.size()) {
    return std::nullopt;
  }
  return PortRef{NodeIndex{raw(end->chip)}, end->port};
}

void Platform::unplug(PortRef port) {
  cabling_.unplug(end_of(checked(port)));
}

void Platform::plug(PortRef a, PortRef b) {
  cabling_.plug(end_of(checked(a)), end_of(checked(b)),
                std::max(scenario_.fabric.delay_of(a), scenario_.fabric.delay_of(b)));
}

void Platform::set_noise(PortRef port, const link::Noise& noise) {
  checked(port);
  traffic::Random random =
      traffic::Random(scenario_.run.seed).fork(raw(port.node)).fork(raw(port.port));
  cabling_.set_noise(end_of(port), noise, random.next());
}

link::Noise Platform::noise(PortRef ref) const {
  return cabling_.noise(end_of(checked(ref)));
}

void Platform::reset(NodeIndex node) {
  nodes_.at(raw(node)).chip->reset();
  nodes_[raw(node)].cpu->reset();
  nodes_[raw(node)].root_complex->power_cycled();
}

void Platform::set_node_guid(NodeIndex node, Guid guid) {
  nodes_.at(raw(node)).chip->set_node_guid(guid);
  for (unsigned number = 1; number <= chip(node).port_count(); ++number) {
    alert_neighbour({node, static_cast<PortNumber>(number)});
  }
}

void Platform::set_port_guid(PortRef port, Guid guid) {
  chip(checked(port).node).set_port_guid(port.port, guid);
  alert_neighbour(port);
}

void Platform::set_address(PortRef port, Lid lid, std::uint8_t lmc) {
  chip(checked(port).node).set_address(port.port, lid, lmc);
  alert_neighbour(port);
}

// A manager's light sweep asks only switches whether anything has changed.
void Platform::alert_neighbour(PortRef port) {
  const auto other = peer(port);
  if (other && !topology()[port.node].is_switch() && topology()[other->node].is_switch()) {
    chip(other->node).identity_changed(kManagementPort);
  }
}

void Platform::set_counter(PortRef port, PortCounter which, std::uint64_t value) {
  chip(checked(port).node).port(port.port).counters().set(which, value);
}

chip::NicChip& Platform::nic(NodeIndex node) {
  if (topology()[node].is_switch()) {
    throw std::logic_error(topology()[node].name + " is a switch, and no NIC");
  }
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): meters call this for each host
  return static_cast<chip::NicChip&>(chip(node));
}

void Platform::peek(NodeIndex node, std::uint32_t address, wire::Bytes data) const {
  tlm::tlm_generic_payload access;
  access.set_read();
  access.set_address(address);
  access.set_data_ptr(data.data());
  access.set_data_length(static_cast<unsigned>(data.size()));
  if (nodes_[raw(node)].chip->transport_dbg(access) != data.size()) {
    throw std::out_of_range(
        fmt::format("{} has no register at {:#x}", topology()[node].name, address));
  }
}

}  // namespace verbena::platform
