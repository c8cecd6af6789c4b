#pragma once

#include <array>

#include "verbena/firmware/agents/mailbox.hpp"
#include "verbena/firmware/agents/ports.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"

namespace verbena::firmware {

// A trap that a subclass raises.
struct OwnTrap {
  static constexpr std::size_t kMostDetails = wire::smp::kDataBytes - wire::notice::kDetailsOffset;

  // The specification's TrapNumber or, in a vendor's trap, the Notice's DeviceID.
  std::uint16_t number = 0;
  bool is_vendor_specific = false;  // it then carries the chip's vendor id
  std::uint32_t type = wire::notice::kUrgent;
  wire::ConstBytes details;  // the Notice's DataDetails
};

// Tells the subnet manager of events, again and again until it represses the trap. A port that has
// no SM LID sends none.
class Traps {
 public:
  Traps(hal::Hal& hal, Mailbox& mailbox, Ports& ports)
      : hal_(hal), mailbox_(mailbox), ports_(ports) {}

  void link_state_changed();
  // The port's capabilities have changed, or the node's description has.
  void local_changes(PortNumber end_port, wire::ConstBytes port_info, bool of_description);
  void bad_m_key(const MadDescriptor& smp);
  // Takes the packet's details from hardware.
  void bad_pkey();
  void raise_own(PortNumber end_port, const OwnTrap& trap);

  void repress(const wire::Mad& repression);
  // Sends what is due, and returns when more will be.
  Picoseconds send_due();

 private:
  using Notice = std::array<std::uint8_t, wire::smp::kDataBytes>;

  // The latest trap of one number on one port.
  struct Slot {
    Notice notice{};
    Picoseconds due = kNever;  // kNever once it is repressed
    Picoseconds quiet_until;   // for its successor
    std::uint32_t transaction = 0;
    PortNumber port{};
    std::uint8_t times_sent = 0;
  };

  void raise(PortNumber end_port, wire::notice::Trap trap, std::uint32_t type, Notice notice);
  void enqueue(PortNumber end_port, const Notice& notice);
  Slot& slot_for(PortNumber end_port, const Notice& notice);
  void send(Slot& slot);
  Lid lid_of(PortNumber end_port);

  hal::Hal& hal_;
  Mailbox& mailbox_;
  Ports& ports_;
  std::array<Slot, 8> slots_;  // for the traps that await repression
  std::uint32_t transactions_ = 0;
};

}  // namespace verbena::firmware
