#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "verbena/firmware/wire/congestion.hpp"

namespace verbena::sm {

enum class CongestionScheme : std::uint8_t { kStandard, kReceiverDriven };

// The cc_* options of opensm.conf. As in OpenSM, all are 0 until they are set. One that is none
// is left to the fabric, and fit_to_fabric() gives it a value.
struct CongestionOptions {
  struct Switches {
    std::uint32_t control_map = 0;
    // None stands for each switch's ports that face no switch.
    std::optional<wire::congestion::PortMask> victim_mask{std::in_place};
    wire::congestion::PortMask credit_mask{};
    std::optional<std::uint8_t> threshold = 0;
    std::uint8_t packet_size = 0;
    std::uint8_t starvation_threshold = 0;
    std::uint16_t starvation_delay = 0;
    std::optional<std::uint16_t> marking_rate = 0;

    bool operator==(const Switches&) const = default;
  };

  struct Level {
    std::optional<std::uint16_t> timer = 0;
    std::optional<std::uint8_t> increase = 0;
    std::uint8_t trigger = 0;
    std::uint8_t minimum = 0;

    bool operator==(const Level&) const = default;
  };

  // They leave to the fabric all that depends on its rate and size.
  static CongestionOptions defaults(CongestionScheme scheme);

  // Sets the two reserved bits that stand for it.
  void choose_receiver_driven();
  bool is_receiver_driven() const;
  // True if nothing is left to the fabric.
  bool is_fitted() const;
  bool operator==(const CongestionOptions&) const = default;

  // None if nobody has said. Once it is false, no opensm.conf turns it on.
  std::optional<bool> enabled;
  std::uint64_t key = 0;
  Switches switches;
  std::uint16_t port_control = 0;
  std::uint16_t level_map = 0;  // the SLs whose entries count
  std::array<Level, kServiceLevels> levels{};
  std::optional<std::vector<std::uint16_t>> table{std::in_place};
};

}  // namespace verbena::sm
