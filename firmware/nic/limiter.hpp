#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "verbena/firmware/hal/hal.hpp"
#include "verbena/firmware/wire/congestion.hpp"

// What a rate algorithm sees of the pacing block.
namespace verbena::firmware {

// All that has happened to one path since the algorithm last saw it.
struct RateEvent {
  Picoseconds now;
  PortNumber port{};
  Lid destination{};  // none if the port limits each SL as a whole
  Sl sl{};
  std::uint32_t line_mbps = 0;
  bool receiver_driven = false;  // the port's scheme
  bool opened = false;           // the limiter is new
  bool alarm = false;
  std::uint32_t becns = 0;
  // Of the latest notice. Both are 0 under standard control.
  wire::congestion::Verdict verdict{};
  std::uint32_t receive_mbps = 0;
};

// One path's limiter. The algorithm changes it, and hardware keeps it until the next event.
struct Limiter {
  static constexpr std::uint32_t kGapUnits = 1024;
  static constexpr std::uint32_t kLargestGap = (1U << 24) - 1;

  // The pause after each packet, in 1,024ths of the packet's own time on the wire.
  std::uint32_t gap = 0;
  // So many packets may go without their pauses, if the path has been idle that long.
  std::uint8_t burst = 0;
  // If it is not 0, an event with `alarm` comes so much later, up to 4 s. It replaces the last.
  Picoseconds alarm_in;
  // Back to full rate, with the state forgotten.
  bool close = false;
  std::array<std::uint32_t, 4> state{};  // the algorithm's own; 0 when opened

  constexpr void set_rate(std::uint32_t mbps, std::uint32_t line_mbps) {
    const std::uint64_t period =
        std::uint64_t{line_mbps} * kGapUnits / std::clamp<std::uint32_t>(mbps, 1, line_mbps);
    gap = static_cast<std::uint32_t>(std::min<std::uint64_t>(period - kGapUnits, kLargestGap));
  }
};

// The driver. False if no limiter is waiting; otherwise commit_limiter() must follow.
bool take_limiter(hal::Hal& hal, RateEvent& event, Limiter& limiter);
void commit_limiter(hal::Hal& hal, const Limiter& limiter);

}  // namespace verbena::firmware
