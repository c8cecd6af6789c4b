#pragma once

#include <cstdint>
#include <optional>

#include "verbena/rtl_models/link/drop_reason.hpp"
#include "verbena/rtl_models/sim/packet.hpp"

namespace verbena::chip {

// Something that has happened at one of a chip's ports.
struct PortEvent {
  enum class Kind : std::uint8_t { kReceived, kSent, kDiscarded, kLinkUp, kLinkDown };

  Kind kind{};
  PortNumber port{};
  const sim::Packet* packet = nullptr;  // null for a link's event
  link::DropReason reason{};            // of a discard
};

// A user's block on the firmware's bus.
class Peripheral {
 public:
  virtual ~Peripheral() = default;

  // At the core's own time. Returns the access's wait states, or nothing if it does not answer.
  virtual std::optional<Picoseconds> access(bool write, std::uint32_t address, wire::Bytes data,
                                            Picoseconds time) = 0;
  // A read that changes nothing.
  virtual bool peek(std::uint32_t address, wire::Bytes data) = 0;
  virtual void watch(const PortEvent& event) = 0;
  virtual bool is_interrupting() const = 0;
  virtual void reset() = 0;
};

}  // namespace verbena::chip
