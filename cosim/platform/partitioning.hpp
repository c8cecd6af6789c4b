#pragma once

#include <set>
#include <vector>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/rtl_models/sim/partition.hpp"

namespace verbena::platform {

struct Placement {
  sim::PartitionId partition{};
  sim::ReporterId reporter{};
};

// By node. It gives each partition the same share of the traffic at each tier of the fabric, and
// keeps neighbours together. It may use fewer partitions than `most`, but leaves none empty.
//
// Hosts that act on each other without a cable share a partition and a reporter: those of a server
// with an interconnect, and those of a job whose schedule has triggers.
std::vector<Placement> place_nodes(const formats::Scenario& scenario, unsigned most,
                                   const std::set<formats::NodeIndex>& on_kernel_thread);

// What run.threads = "auto" takes at most, however many cores there are.
unsigned threads_that_pay(const formats::Scenario& scenario);

}  // namespace verbena::platform
