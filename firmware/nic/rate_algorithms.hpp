#pragma once

#include "verbena/firmware/nic/limiter.hpp"
#include "verbena/firmware/nic/pacing_agent.hpp"

// The sender's two algorithms.
namespace verbena::firmware {

// Standard: each BECN moves an index up the congestion control table, and a timer moves it down.
void follow_table(PacingAgent settings, const RateEvent& event, Limiter& limiter);

// Receiver-driven: down to just under what arrives, and back up by halves.
void follow_receiver(const RateEvent& event, Limiter& limiter);

}  // namespace verbena::firmware
