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

// One thing that crosses a cable.
struct LinkFrame {
  enum class Kind : std::uint8_t {
    kPacket,       // `packet`, which passes to the receiver; its tail follows at the link's rate
    kFlowControl,  // `flow_control`
    kPoll,         // `offer`, from a port that wants a link
    kPollReply,    // `offer`, from one that has taken the poll and is up
    kSignalLost,   // the other end is gone, as of this call
    kSignalFound,  // a cable has been plugged in
    kFrameStruck,  // the other end has lost a frame that credits depend on; not on a real wire
    kLoad,         // `load`
    kNoDirect,     // withdraws `direct`; not on a real wire
  };

  Kind kind = Kind::kSignalLost;
  PortNumber port{};  // of the chip that sends it, and then of the chip that gets it
  Packet* packet = nullptr;
  wire::FlowControl flow_control;
  LinkOffer offer;
  wire::LoadMessage load;
  // In a poll or its reply, like TLM's DMI: a port that takes packets and credits by direct calls,
  // until the signal is lost or the offer is withdrawn.
  link::Port* direct = nullptr;
};

}  // namespace verbena::sim
