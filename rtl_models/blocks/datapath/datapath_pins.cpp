#include "verbena/rtl_models/blocks/datapath/datapath_pins.hpp"

#include <algorithm>
#include <bit>
#include <string>

namespace verbena::datapath {

Shape Shape::of_switch(unsigned ports, unsigned vls, Blocks per_vl, Blocks shared) {
  // One cell always stays free.
  const std::uint32_t needed = vls * raw(per_vl) + raw(shared) + kVl15Blocks + 1;
  return {(ports + 3) / 4 * 4, std::max(vls, Shape{}.vls),
          std::max(std::bit_ceil(needed), Shape{}.cells)};
}

void Shape::set_parameters(rtl::Project& project) const {
  project.parameters["Ports"] = std::to_string(ports);
  project.parameters["Vls"] = std::to_string(vls);
  project.parameters["Cells"] = std::to_string(cells);
}

Contract::Contract(unsigned ports) {
  const unsigned n = ports + 1;
  const auto flit = static_cast<unsigned>(kFlitBytes * 8);
  pins_ = {{"port_count_i", 8},
           {"per_vl_i", 21},
           {"shared_i", 21},
           {"psel_i", 1},
           {"penable_i", 1},
           {"pwrite_i", 1},
           {"paddr_i", 32},
           {"pwdata_i", 32},
           {"pstrb_i", 4},
           {"prdata_o", 32},
           {"pready_o", 1},
           {"pslverr_o", 1},
           {"link_up_i", n},
           {"flit_time_i", n * 32},
           {"repeat_flow_i", n},
           {"rx_valid_i", n},
           {"rx_flow_i", n},
           {"rx_first_i", n},
           {"rx_last_i", n},
           {"rx_data_i", n * flit},
           {"rx_tag_i", n * 32},
           {"rx_route_i", 8},
           {"tx_valid_o", n},
           {"tx_ready_i", n},
           {"tx_flow_o", n},
           {"tx_first_o", n},
           {"tx_last_o", n},
           {"tx_data_o", n * flit},
           {"tx_tag_o", n * 32},
           {"tx_blocked_o", n},
           {"refused_o", n},
           {"refused_tag_o", n * 32},
           {"refused_reason_o", n * 8},
           {"routed_o", n},
           {"routed_tag_o", n * 32},
           {"routed_ports_o", n * 64},
           {"discard_o", n},
           {"discard_tag_o", n * 32},
           {"discard_reason_o", n * 8},
           {"idle_o", 1}};
  contract_ = {"switch_datapath", pins_, "docs/datapath.md"};
}

Pins::Pins(rtl::Core& core) : core_(core) {}

void Pins::set_straps(unsigned port_count, Blocks per_vl, Blocks shared) {
  core_.set(pin("port_count_i"), port_count);
  core_.set(pin("per_vl_i"), raw(per_vl));
  core_.set(pin("shared_i"), raw(shared));
}

void Pins::set_link(unsigned port, bool is_up, Picoseconds flit_time) {
  constexpr std::int64_t kStepsInCycle = 256;
  set_bit(pin("link_up_i"), port, is_up);
  core_.words(pin("flit_time_i"))[port] =
      static_cast<std::uint32_t>(flit_time.count * kStepsInCycle / nanoseconds(1).count);
}

void Pins::clear_inputs() {
  core_.set(rx_valid_, 0);
}

void Pins::present(unsigned port, const Flit& flit) {
  set_bit(rx_valid_, port, true);
  set_bit(rx_flow_, port, flit.is_flow_control);
  set_bit(rx_first_, port, flit.is_first);
  set_bit(rx_last_, port, flit.is_last);
  core_.words(rx_tag_)[port] = raw(flit.tag);
  const std::span<std::uint8_t> data = field(rx_data_, port, kFlitBytes);
  std::fill(std::ranges::copy(flit.data, data.begin()).out, data.end(), 0);
}

Flit Pins::sent(unsigned port) {
  const auto is_set = [&](rtl::PinId bits) { return (core_.get(bits) & bit_of(port)) != 0; };
  return {is_set(tx_flow_), is_set(tx_first_), is_set(tx_last_), Tag{core_.words(tx_tag_)[port]},
          field(tx_data_, port, kFlitBytes)};
}

FlowControlBytes bytes_of(const wire::FlowControl& update) {
  FlowControlBytes bytes{};
  wire::flow_control::kFctbs.set(bytes, update.fctbs);
  wire::flow_control::kVl.set(bytes, update.vl);
  wire::flow_control::kFccl.set(bytes, update.fccl);
  return bytes;
}

wire::FlowControl flow_control_in(wire::ConstBytes flit) {
  using namespace wire::flow_control;
  return {kVl.get(flit), kFctbs.get(flit), kFccl.get(flit)};
}

}  // namespace verbena::datapath
