#include "verbena/cosim/formats/congestion_reader.hpp"

namespace verbena::formats {
namespace {

sm::CongestionOptions congestion_control_of(const Setting& setting) {
  using sm::CongestionOptions;
  return setting.choice<CongestionOptions>(
      {{"off", {.enabled = false}},
       {"ib", CongestionOptions::defaults(sm::CongestionScheme::kStandard)},
       {"receiver-driven", CongestionOptions::defaults(sm::CongestionScheme::kReceiverDriven)}});
}

}  // namespace

void read_congestion(const Setting* table, Scenario& scenario) {
  TableReader keys(table);
  keys.read("control", scenario.manager.options.congestion, congestion_control_of);
  keys.finish();
}

}  // namespace verbena::formats
