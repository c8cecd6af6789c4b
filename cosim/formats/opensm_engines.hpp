#pragma once

#include <string_view>

// What OpenSM's routing engines decide in place of the QoS files.
namespace verbena::formats {

// These avoid credit loops by giving each path an SL.
constexpr bool engine_chooses_sls(std::string_view engine) {
  return engine == "lash" || engine == "torus-2QoS" || engine == "dfsssp" || engine == "nue";
}

// It also rewrites the arbitration tables of the switch ports that face adapters.
constexpr bool engine_writes_sl2vl(std::string_view engine) {
  return engine == "torus-2QoS";
}

}  // namespace verbena::formats
