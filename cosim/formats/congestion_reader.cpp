#include "verbena/cosim/formats/congestion_reader.hpp"

#include <utility>
#include <vector>

#include "verbena/host/sm/congestion_defaults.hpp"

namespace verbena::formats {
namespace {

sm::CongestionOptions congestion_control_of(const Setting& setting) {
  using sm::CongestionOptions;
  return setting.choice<CongestionOptions>(
      {{"off", {.enabled = false}},
       {"ib", CongestionOptions::defaults(sm::CongestionScheme::kStandard)},
       {"receiver-driven", CongestionOptions::defaults(sm::CongestionScheme::kReceiverDriven)}});
}

sm::FabricScale scale_of(const Scenario& scenario) {
  const Topology& topology = scenario.topology;
  std::vector<BitRate> links;
  for (const NodeIndex host : topology.hosts()) {
    if (const auto port = topology[host].first_cabled_port()) {
      links.push_back(topology.link_rate({host, *port}).data_rate());
    }
  }
  return sm::FabricScale::of(std::move(links), scenario.fabric.mtu);
}

}  // namespace

void read_congestion(const Setting* table, Scenario& scenario) {
  TableReader keys(table);
  sm::CongestionOptions& options = scenario.manager.options.congestion;
  keys.read("control", options, congestion_control_of);
  keys.finish();
  if (!options.is_fitted()) {
    options = sm::fit_to_fabric(options, scale_of(scenario));
  }
}

}  // namespace verbena::formats
