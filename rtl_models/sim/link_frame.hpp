#pragma once

#include <cstdint>

#include "verbena/firmware/wire/adaptive.hpp"
#include "verbena/firmware/wire/headers.hpp"
#include "verbena/rtl_models/sim/packet.hpp"

namespace verbena::sim {

// The widths and speeds that a port offers in link training, as masks of width_bit and speed_bit.
struct LinkOffer {
  std::uint8_t widths = 0;
  std::uint16_t speeds = 0;
};

// One thing that crosses a cable. It holds nothing that leads back into the node that sent it.
struct LinkFrame {
  enum class Kind : std::uint8_t {
    kPacket,       // `packet`, which passes to the receiver; its tail follows at the link's rate
    kFlowControl,  // `flow_control`
    kPoll,         // `offer`, from a port that wants a link
    kPollReply,    // `offer`, from one that has taken the poll and is up
    kSignalLost,   // the other end has dropped the link, or the cable was pulled
    kSignalFound,  // a cable has been plugged in
    kFrameStruck,  // asks for the periodic flow control, which is left out until a frame is lost
    kLoad,         // `load`
  };

  Kind kind = Kind::kSignalLost;
  PortNumber port{};  // of the chip that sends it, and then of the chip that gets it
  Packet* packet = nullptr;
  wire::FlowControl flow_control;
  LinkOffer offer;
  wire::LoadMessage load;
  Picoseconds duration;          // from its first byte to its last; 0 leaves that to the receiver
  std::uint16_t bit_errors = 0;  // that the cable has added, if they break a CRC
};

}  // namespace verbena::sim
