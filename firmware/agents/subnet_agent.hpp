#pragma once

#include <optional>

#include "verbena/firmware/agents/ports.hpp"
#include "verbena/firmware/agents/smp_request.hpp"

namespace verbena::firmware {

// The subnet management attributes that both chips have.
class SubnetAgent {
 public:
  SubnetAgent(hal::Hal& hal, Ports& ports) : hal_(hal), ports_(ports) {}

  wire::MadStatus handle(const SmpRequest& request);
  void get_port_info(PortNumber port, wire::Bytes data);
  // A change that takes a link down waits for its response to leave. This makes it if it is due,
  // and returns when it will be.
  Picoseconds change_due_link();

 private:
  struct LinkChange {
    PortNumber port;
    PortState state;
    PhysicalState physical_state;
    Picoseconds due;
  };

  void change_link();
  wire::MadStatus node_info(const SmpRequest& request);
  wire::MadStatus node_description(const SmpRequest& request);
  wire::MadStatus guid_info(const SmpRequest& request);

  // port_info.cpp
  wire::MadStatus port_info(const SmpRequest& request);
  wire::MadStatus vendor_port_info(const SmpRequest& request);
  std::optional<PortNumber> port_named(const SmpRequest& request) const;
  bool set_port_info(PortNumber port, wire::ConstBytes data, bool extended_speeds);

  // port_tables.cpp
  wire::MadStatus pkey_table(const SmpRequest& request);
  wire::MadStatus sl2vl_table(const SmpRequest& request);
  wire::MadStatus vl_arbitration(const SmpRequest& request);

  hal::Hal& hal_;
  Ports& ports_;
  std::optional<LinkChange> pending_;
};

// Sizes that the agent advertises.
inline constexpr unsigned kEndPortPKeys = 64;
inline constexpr unsigned kSwitchPortPKeys = 32;
// OpenSM 3.3.23 sizes a table's second block as its capacity modulo 32, so 64 would lose half.
inline constexpr unsigned kArbitrationEntries = 63;

}  // namespace verbena::firmware
