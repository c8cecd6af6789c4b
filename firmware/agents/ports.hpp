#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "verbena/firmware/agents/m_key.hpp"
#include "verbena/firmware/hal/hal.hpp"
#include "verbena/firmware/regs/node.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"

namespace verbena::firmware {

// What the subnet manager sets on every port, and hardware has no register for, or none on end
// ports.
struct PortSettings {
  PhysicalState link_down_default = PhysicalState::kPolling;
  std::uint8_t vl_stall_count = 0;
  std::uint8_t hoq_life = 31;
  std::uint8_t local_phy_errors = 0;
  std::uint8_t overrun_errors = 0;
  bool sl2vl_set = false;  // until then the map follows the operational VLs
};

// The same for a port that has a LID: an adapter's, or a switch's port 0.
struct EndPortSettings {
  MKey m_key;
  std::uint64_t gid_prefix = kDefaultSubnetPrefix;
  Lid sm_lid = kNoLid;
  Sl sm_sl{};
  std::uint8_t subnet_timeout = 0;
  bool is_sm = false;
  bool wants_events = false;
  std::array<Guid, wire::guid_info::kBlockEntries> alias_guids{};  // entry 0 is unused
};

struct PortChange {
  PortNumber port;
  bool reregister;  // the subnet manager asks clients to register again
};

// A chip's ports and their state machine: down, then init when the link trains, then armed and
// active at the subnet manager's word.
class Ports {
 public:
  // The chip's firmware owns the settings: `all` by port number, and `end_ports` from the first.
  Ports(hal::Hal& hal, std::span<PortSettings> all, std::span<EndPortSettings> end_ports)
      : hal_(hal), all_(all), end_ports_(end_ports) {}

  void boot();
  // Follows the links that came up or went down. True if a port's state changed.
  bool serve_link_events();
  // The end ports whose GUIDs or address an operator has changed.
  void serve_identity_events();

  bool can_enter(PortNumber port, PortState state) const;
  void enter(PortNumber port, PortState state);
  void enter(PortNumber port, PhysicalState state);
  void set_link_limits(PortNumber port, VlCount vls, Mtu mtu);

  // The host may want to hear of it, if this is an end port.
  void note_change(PortNumber port, bool reregister = false);
  // One end port that has changed since the last call.
  std::optional<PortChange> take_change();

  const regs::node::Chip& chip() const { return chip_; }
  bool is_switch() const { return chip_.node_type == NodeType::kSwitch; }
  bool exists(unsigned port) const { return port <= chip_.ports && (port > 0 || is_switch()); }
  bool is_end_port(PortNumber port) const { return port == end_port_of(port); }
  // The port whose LID and keys hold for `port`.
  PortNumber end_port_of(PortNumber port) const { return is_switch() ? kManagementPort : port; }

  PortSettings& settings(PortNumber port) { return all_[raw(port)]; }
  EndPortSettings& end_settings(PortNumber port) {
    return end_ports_[is_switch() ? 0 : raw(port) - 1];
  }

 private:
  void boot(PortNumber port);
  void follow_link(PortNumber port);
  void set_state(PortNumber port, PortState state);

  hal::Hal& hal_;
  std::span<PortSettings> all_;
  std::span<EndPortSettings> end_ports_;
  regs::node::Chip chip_;
  // A bit for each end port.
  std::uint32_t changed_ = 0;
  std::uint32_t reregister_ = 0;
};

}  // namespace verbena::firmware
