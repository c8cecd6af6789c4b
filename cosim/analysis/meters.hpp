#pragma once

#include <algorithm>

#include "verbena/cosim/analysis/congestion_watch.hpp"
#include "verbena/cosim/analysis/flow_meter.hpp"
#include "verbena/cosim/analysis/port_meter.hpp"
#include "verbena/cosim/analysis/vl_shares.hpp"

namespace verbena::platform {

// The meters of a run's measured interval, which starts when this is constructed.
class Meters {
 public:
  Meters(Platform& platform, Flows& flows, Picoseconds from, Picoseconds until)
      : platform_(platform),
        ports_(platform),
        flows_(flows, from, until),
        congestion_(platform, flows, from, until) {}

  Picoseconds next_due() const { return std::min(flows_.next_due(), congestion_.next_due()); }

  // Call it at next_due().
  void take_reading() {
    if (flows_.next_due() <= congestion_.next_due()) {
      flows_.close_bin();
    } else {
      congestion_.look();
    }
  }

  // `results.duration` must already be set.
  void fill(report::Results& results) {
    results.ports = ports_.read(results.duration);
    results.series = flows_.read(results.duration);
    results.vl_shares = compare_vl_shares(platform_, results.ports);
  }

  const CongestionWatch& congestion() const { return congestion_; }

 private:
  Platform& platform_;
  PortMeter ports_;
  FlowMeter flows_;
  CongestionWatch congestion_;
};

}  // namespace verbena::platform
