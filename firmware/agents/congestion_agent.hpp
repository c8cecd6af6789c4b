#pragma once

#include "verbena/firmware/agents/m_key.hpp"
#include "verbena/firmware/agents/ports.hpp"
#include "verbena/firmware/wire/congestion.hpp"

namespace verbena::firmware {

// A Get or Set of the congestion control class, whose data becomes that of the response.
struct CongestionRequest {
  wire::Mad& mad;
  PortNumber end_port;

  wire::AttributeId attribute() const { return wire::mad::kAttribute.get(mad); }
  std::uint32_t modifier() const { return wire::mad::kModifier.get(mad); }
  bool is_set() const { return wire::mad::kMethod.get(mad) == wire::Method::kSet; }
  wire::Bytes data() const { return wire::congestion::data(mad); }
  // Clears the request's data, and the log's room before it.
  wire::Bytes answer() const;
};

// The attributes that both chips have, and the node's CC_Key.
class CongestionAgent {
 public:
  CongestionAgent(hal::Hal& hal, const Ports& ports) : hal_(hal), ports_(ports) {}

  // False for a request that lacks the key, and gets no answer.
  bool admits(const wire::Mad& mad) {
    return key_.check(mad, hal_.now()) != MKey::Verdict::kViolation;
  }
  wire::MadStatus handle(const CongestionRequest& request);

 private:
  void key_info(const CongestionRequest& request);

  hal::Hal& hal_;
  const Ports& ports_;
  MKey key_;  // it lies where an SMP's does, and has the same rules
};

}  // namespace verbena::firmware
