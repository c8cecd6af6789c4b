#pragma once

#include <span>

#include "verbena/firmware/agents/congestion_agent.hpp"
#include "verbena/firmware/agents/mailbox.hpp"
#include "verbena/firmware/agents/performance_agent.hpp"
#include "verbena/firmware/agents/ports.hpp"
#include "verbena/firmware/agents/subnet_agent.hpp"
#include "verbena/firmware/agents/traps.hpp"

namespace verbena::firmware {

// What the firmware of both chips does: it boots, follows its links, and passes each MAD on or
// hands it to an agent. A chip's firmware derives from this and adds what is its own.
class NodeFirmware : public hal::Firmware {
 public:
  void boot() override;
  void interrupt() override;
  void timer_expired() override;

 protected:
  NodeFirmware(hal::Hal& hal, std::span<PortSettings> all_ports,
               std::span<EndPortSettings> end_ports)
      : hal_(hal),
        mailbox_(hal),
        ports_(hal, all_ports, end_ports),
        subnet_agent_(hal, ports_),
        congestion_agent_(hal, ports_),
        traps_(hal, mailbox_, ports_) {}
  ~NodeFirmware() = default;

  // Answers a subnet management Get or Set. Override it to add an attribute.
  virtual wire::MadStatus handle_smp(const SmpRequest& request);
  // The same for a command of the host's driver, which no SMP can stand in for.
  virtual wire::MadStatus handle_command(const SmpRequest& request);
  // The same for the congestion control class.
  virtual wire::MadStatus handle_congestion(const CongestionRequest& request);
  // A MAD for this node that no agent of the firmware wants. It goes to the host.
  virtual void unclaimed(const MadDescriptor& descriptor);
  // A link came up or went down.
  virtual void port_states_changed() {}
  // An operator changed a GUID or an address, here or next door.
  virtual void identity_changed() {}
  // The `offload` block's inbox is not empty.
  virtual void serve_offload() {}
  // A limiter of the `pacing` block waits.
  virtual void serve_limiter() {}

  // Tells the subnet manager of an event, and repeats the trap until the manager represses it.
  // On a switch, `end_port` is port 0.
  void raise_trap(PortNumber end_port, const OwnTrap& trap);

  hal::Hal& hal() { return hal_; }
  Mailbox& mailbox() { return mailbox_; }
  Ports& ports() { return ports_; }
  Traps& traps() { return traps_; }

 private:
  void serve_mailbox();
  // Ends each handler: does what is due, and sets the timer for the rest.
  void catch_up();
  // Moves a MAD on its way. True if it is for this node.
  bool route(MadDescriptor& descriptor, bool starts_here);
  void deliver(MadDescriptor& descriptor);
  void answer_smp(MadDescriptor& descriptor);
  void respond(MadDescriptor& descriptor, wire::MadStatus status);

  // host_channel.cpp
  void obey(MadDescriptor& command);
  wire::MadStatus driver_state(const SmpRequest& request);
  void set_driver_state(PortNumber port, bool wants_events, bool is_sm);
  wire::MadStatus set_description(const SmpRequest& request);
  void report_local_changes(PortNumber port, bool of_description);
  void forget_driver();
  void send_port_events();

  hal::Hal& hal_;
  Mailbox mailbox_;
  Ports ports_;
  SubnetAgent subnet_agent_;
  CongestionAgent congestion_agent_;
  Traps traps_;
  hal::Timer timer_ = hal::Timer::calling<&NodeFirmware::catch_up>(hal_.timers(), this);
};

}  // namespace verbena::firmware
