#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/firmware/wire/link.hpp"
#include "verbena/host/sm/adaptive_options.hpp"
#include "verbena/host/sm/congestion_options.hpp"

namespace verbena::sm {

enum class Routing : std::uint8_t { kAuto, kMinHop, kUpDown, kFatTree, kDragonfly, kTorus };

struct ArbitrationEntry {
  Vl vl{};
  std::uint8_t weight = 0;  // in 64-byte units

  bool operator==(const ArbitrationEntry&) const = default;
};

// What opensm.conf's qos_* options give one kind of port.
struct PortQos {
  std::uint8_t high_limit = 0;
  std::vector<ArbitrationEntry> high;
  std::vector<ArbitrationEntry> low;
  std::array<Vl, kServiceLevels> sl2vl{};

  bool operator==(const PortQos&) const = default;
};

struct QosOptions {
  PortQos adapter;
  PortQos switch_port0;
  PortQos switch_external;
  PortQos router;
};

// One switch's forwarding table, as dumped from a real cluster.
struct LoadedTable {
  struct Route {
    Lid lid{};
    PortNumber port{};
    Guid destination{};  // the port that had the LID; 0 if the dump does not say
  };

  Guid switch_guid{};
  std::vector<Route> routes;
};

struct Partitions;
struct QosPolicy;

struct Options {
  Routing routing = Routing::kAuto;
  std::optional<std::vector<LoadedTable>> tables;  // in place of computed routes
  std::optional<QosOptions> qos;                   // without it ports keep their own defaults
  VlCount max_operational_vls = VlCount::k15;
  std::shared_ptr<const QosPolicy> qos_policy;   // needs `qos`
  std::shared_ptr<const Partitions> partitions;  // without them P_Key tables stay as they are
  AdaptiveOptions adaptive;
  CongestionOptions congestion;
  unsigned threads = 1;  // for computing routes
};

}  // namespace verbena::sm
