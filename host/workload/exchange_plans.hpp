#pragma once

#include <memory>

#include "verbena/host/workload/collective_plan.hpp"

namespace verbena::traffic {

// Ring, halving-doubling and pairwise, for the operations without a root: in each round, every rank
// sends to one rank and receives from one.
std::unique_ptr<CollectivePlan> make_exchange_plan(const Collective& collective,
                                                   const RailLayout& layout);

}  // namespace verbena::traffic
