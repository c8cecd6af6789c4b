#include "verbena/cosim/platform/platform.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "verbena/firmware/nic/nic_firmware.hpp"
#include "verbena/firmware/switch/switch_firmware.hpp"
#include "verbena/rtl_models/switch/switch_chip.hpp"

namespace verbena::platform {
namespace {

chip::Straps straps_for(const formats::Node& node, const formats::Scenario& scenario) {
  chip::Straps straps{.type = node.type,
                      .guid = node.guid,
                      .system_guid = node.system_guid,
                      .vendor_id = node.vendor_id,
                      .device_id = node.device_id,
                      .description = node.description,
                      .enhanced_port0 = node.enhanced_port0,
                      .host_latency = scenario.nics.bus_latency};
  for (const formats::Port& port : node.ports) {
    straps.ports.push_back({port.guid, port.rate, scenario.fabric.vls, port.lid, port.lmc});
  }
  if (node.is_switch()) {
    straps.buffer = {scenario.switches.buffer_per_vl, scenario.switches.shared_buffer};
    // Tools ask port 0 which speeds the whole switch knows.
    LinkRate& port0 = straps.ports[0].best_rate;
    for (const formats::Port& port : node.ports) {
      port0.speed = std::max(port0.speed, port.rate.speed);
    }
  } else {
    straps.buffer = {scenario.nics.buffer_per_vl};
  }
  return straps;
}

template <class Firmware>
std::shared_ptr<hal::Firmware> image_of(hal::Hal& hal) {
  return std::make_shared<Firmware>(hal);
}

link::Cabling::End end_of(PortRef port) {
  return {link::Cabling::ChipId{raw(port.node)}, port.port};
}

}  // namespace

Platform::Platform(const formats::Scenario& scenario)
    : scenario_(scenario), cabling_("cabling", context_.packets) {
  for (const formats::Node& node : topology().nodes) {
    add_node(node);
  }
  for (const PortRef end : topology().links()) {
    cabling_.connect(end_of(end), end_of(topology()[end].peer.value()), scenario.fabric.wire_delay);
  }
}

Platform::~Platform() = default;

void Platform::add_node(const formats::Node& node) {
  // Users' names may hold what SystemC does not allow in one.
  const std::string name = fmt::format("node{}", nodes_.size());
  const chip::Straps straps = straps_for(node, scenario_);
  Node& made = nodes_.emplace_back();
  if (node.is_switch()) {
    made.chip = std::make_unique<chip::SwitchChip>(name.c_str(), context_, straps, models_,
                                                   scenario_.switches.latency);
  } else {
    made.chip = std::make_unique<chip::NicChip>(
        name.c_str(), context_, straps, models_,
        chip::HostBus{scenario_.nics.bus_rate, scenario_.nics.bus_latency});
  }
  made.cpu = std::make_unique<cpu::NativeCpu>(
      (name + "_cpu").c_str(), context_.calendar,
      node.is_switch() ? image_of<firmware::SwitchFirmware> : image_of<firmware::NicFirmware>);
  made.cpu->bus.bind(made.chip->register_socket);
  made.chip->interrupt.bind(*made.cpu);
  cabling_.attach(made.chip->link_socket, node.port_count());
}

void Platform::power_on() {
  context_.calendar.run_until(kNever);
}

void Platform::tap(PortRef port, link::LinkTap& tap) {
  cabling_.tap(end_of(port), tap);
}

chip::NicChip& Platform::nic(NodeIndex node) {
  return dynamic_cast<chip::NicChip&>(*nodes_[raw(node)].chip);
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
