#pragma once

#include "verbena/firmware/hal/hal.hpp"
#include "verbena/firmware/wire/mad.hpp"

namespace verbena::firmware {

// A MAD and how it came here.
struct MadDescriptor {
  alignas(4) wire::Mad mad;  // so that the core copies it by the word
  wire::MadAddress peer;     // its source or, if it is from the host, its destination
  PortNumber port{};
  bool from_host = false;
  bool command = false;  // see wire/host_commands.hpp
};

// The driver of the mailbox block.
class Mailbox {
 public:
  explicit Mailbox(hal::Hal& hal) : hal_(hal) {}

  // False if no MAD is waiting.
  bool receive(MadDescriptor& descriptor);
  // On a switch, port 0 leaves the choice to the forwarding table.
  void send(const wire::Mad& mad, const wire::MadAddress& to, PortNumber port);
  void hand_to_host(const MadDescriptor& descriptor, PortNumber end_port);

 private:
  void load(const wire::Mad& mad, const wire::MadAddress& peer);

  hal::Hal& hal_;
};

}  // namespace verbena::firmware
