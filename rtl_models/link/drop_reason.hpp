#pragma once

#include <cstdint>

namespace verbena::link {

// Why a chip discarded a packet.
enum class DropReason : std::uint8_t {
  kLinkDown,       // the port was not Active, or lost its link in the middle of the packet
  kBadCrc,         // bit errors
  kBufferOverrun,  // the sender had no credits for it
  kNoRoute,        // the forwarding table has no entry, or one that leads back out of the input
  kNoVl,           // its SL maps to no operational data VL
  kTooLarge,       // for the neighbour's MTU
  kTooOld,         // the head-of-queue lifetime ran out
  kBadPKey,
  kWrongAddress,  // it reached an end port that does not have its LID
  kRejected,      // by the transport: a duplicate, out of sequence, or without a QP or a receive
  kByModule,      // a user's module dropped it
  kNoMember,      // not a loss: a multicast tree led it to where nobody has joined the group
};

}  // namespace verbena::link
