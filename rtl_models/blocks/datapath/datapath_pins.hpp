#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "verbena/firmware/wire/headers.hpp"
#include "verbena/rtl_models/rtl/core.hpp"
#include "verbena/rtl_models/rtl/project.hpp"

// The ports of switch_datapath, as docs/datapath.md has them.
namespace verbena::datapath {

inline constexpr unsigned kMostPorts = 60;
inline constexpr std::size_t kFlitBytes = 64;
inline constexpr std::uint32_t kVl15Blocks = 320;  // that each input keeps for VL15

// Follows a packet through the RTL, which only passes it on.
enum class Tag : std::uint32_t {};
// Bit n is port n.
using PortMask = std::uint64_t;

constexpr PortMask bit_of(unsigned port) {
  return PortMask{1} << port;
}

// Calls `visit` with each port of the mask, the lowest first.
template <class Visit>
void for_each_in(PortMask ports, Visit visit) {
  for (; ports != 0; ports &= ports - 1) {
    visit(static_cast<unsigned>(__builtin_ctzll(ports)));
  }
}

// Why an input refuses a packet, or an output discards it.
enum class Reason : std::uint8_t {
  kNotArmed = 1,
  kOverrun,
  kVl15Full,
  kInboundPkey,
  kNoRoute,
  kLooping,
  kInactive,
  kNoVl,
  kTooLarge,
  kTooOld,
  kOutboundPkey,
};

// The parameters that the RTL is built with.
struct Shape {
  unsigned ports = 8;  // external ones
  unsigned vls = 8;
  std::uint32_t cells = 8192;

  // Rounded up, so that similar switches share one build.
  static Shape of_switch(unsigned ports, unsigned vls, Blocks per_vl, Blocks shared);
  void set_parameters(rtl::Project& project) const;
  auto operator<=>(const Shape&) const = default;
};

// Most pins have a field for each port, so each number of ports has its own contract.
class Contract {
 public:
  explicit Contract(unsigned ports);
  Contract(const Contract&) = delete;
  Contract& operator=(const Contract&) = delete;

  const rtl::Contract& get() const { return contract_; }

 private:
  std::vector<rtl::Pin> pins_;
  rtl::Contract contract_;
};

struct Flit {
  bool is_flow_control = false;
  bool is_first = false;
  bool is_last = false;
  Tag tag{};
  wire::ConstBytes data;
};

// The three kinds of report on a packet have the same shape.
struct Report {
  Tag tag;
  std::uint64_t detail;  // a Reason or a PortMask
};

// A data path's pins, by port.
class Pins {
 public:
  explicit Pins(rtl::Core& core);

  void set_straps(unsigned port_count, Blocks per_vl, Blocks shared);
  // `flit_time` is that of 64 bytes on the link.
  void set_link(unsigned port, bool is_up, Picoseconds flit_time);
  void set_repeat_flow(PortMask ports) { core_.set(repeat_flow_, ports); }
  void set_route(PortNumber output) { core_.set(rx_route_, raw(output)); }

  // A cycle starts with no flit at any input.
  void clear_inputs();
  void present(unsigned port, const Flit& flit);
  void set_ready(PortMask ports) { core_.set(tx_ready_, ports); }

  PortMask sending() { return core_.get(tx_valid_); }
  Flit sent(unsigned port);
  PortMask blocked() { return core_.get(tx_blocked_); }
  bool is_idle() { return core_.get(idle_) != 0; }

  // Each calls `visit(port, report)` for the ports that report in this cycle.
  void for_each_refused(const auto& visit) { for_each_report(refused_, 1, visit); }
  void for_each_routed(const auto& visit) { for_each_report(routed_, sizeof(PortMask), visit); }
  void for_each_discard(const auto& visit) { for_each_report(discard_, 1, visit); }

 private:
  struct ReportPins {
    rtl::PinId valid, tag, detail;
  };

  std::span<std::uint8_t> field(rtl::PinId pin, unsigned port, std::size_t bytes) {
    return core_.bytes(pin).subspan(port * bytes, bytes);
  }
  void set_bit(rtl::PinId pin, unsigned port, bool value) {
    core_.set(pin, (core_.get(pin) & ~bit_of(port)) | (value ? bit_of(port) : 0));
  }

  void for_each_report(const ReportPins& pins, std::size_t detail_bytes, const auto& visit) {
    for_each_in(core_.get(pins.valid), [&](unsigned port) {
      Report report{};
      std::memcpy(&report.tag, field(pins.tag, port, sizeof(Tag)).data(), sizeof(Tag));
      std::memcpy(&report.detail, field(pins.detail, port, detail_bytes).data(), detail_bytes);
      visit(port, report);
    });
  }

  rtl::PinId pin(std::string_view name) const { return core_.contract().find(name); }

  rtl::Core& core_;
  rtl::PinId repeat_flow_ = pin("repeat_flow_i"), rx_route_ = pin("rx_route_i");
  rtl::PinId rx_valid_ = pin("rx_valid_i"), rx_flow_ = pin("rx_flow_i");
  rtl::PinId rx_first_ = pin("rx_first_i"), rx_last_ = pin("rx_last_i");
  rtl::PinId rx_data_ = pin("rx_data_i"), rx_tag_ = pin("rx_tag_i");
  rtl::PinId tx_valid_ = pin("tx_valid_o"), tx_ready_ = pin("tx_ready_i");
  rtl::PinId tx_flow_ = pin("tx_flow_o"), tx_first_ = pin("tx_first_o");
  rtl::PinId tx_last_ = pin("tx_last_o"), tx_data_ = pin("tx_data_o"), tx_tag_ = pin("tx_tag_o");
  rtl::PinId tx_blocked_ = pin("tx_blocked_o"), idle_ = pin("idle_o");
  ReportPins refused_{pin("refused_o"), pin("refused_tag_o"), pin("refused_reason_o")};
  ReportPins routed_{pin("routed_o"), pin("routed_tag_o"), pin("routed_ports_o")};
  ReportPins discard_{pin("discard_o"), pin("discard_tag_o"), pin("discard_reason_o")};
};

// A flow-control packet's flit has its first four bytes; the MAC adds the CRC.
using FlowControlBytes = std::array<std::uint8_t, 4>;
FlowControlBytes bytes_of(const wire::FlowControl& update);
wire::FlowControl flow_control_in(wire::ConstBytes flit);

}  // namespace verbena::datapath
